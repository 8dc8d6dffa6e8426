import math
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from axvlm_ros.errors import BadFrameError
from axvlm_ros.geometry.intrinsics import Intrinsics
from test.geometry.messages import camera_info, window

K = [420.0, 0, 331, 0, 410, 228, 0, 0, 1]
P = [380.0, 0, 325, 0, 0, 380, 235, 0, 0, 0, 1, 0]
TURN = Rotation.from_rotvec([0.02, -0.05, 0.01])
POINTS = np.random.default_rng(0).uniform([-0.75, -0.55], [0.75, 0.55], (200, 2))
LENSES = {
    'plumb_bob': [-0.28, 0.07, 0.002, -0.001, 0.004],
    'rational_polynomial': [0.6, -2.7, 0.001, -0.0005, 1.6, 0.48, -2.5, 1.5],
    'equidistant': [-0.01, 0.05, -0.04, 0.008],
    'fisheye': [0.0, 0.0, 0.0, 0.0, 0.0],
}


def project(points, model, d):
    """Points of depth 1 -> pixels, by the models' published formulas."""
    (x, y), r = points.T, np.hypot(*points.T)
    if model in ('equidistant', 'fisheye'):
        angle = np.arctan(r)
        x, y = points.T * angle * np.polyval([*d[3::-1], 1], angle**2) / r
    else:
        k1, k2, p1, p2, k3, k4, k5, k6 = np.pad(d, (0, 8 - len(d)))
        gain = np.polyval([k3, k2, k1, 1], r**2) / np.polyval([k6, k5, k4, 1], r**2)
        x, y = (
            x * gain + 2 * p1 * x * y + p2 * (r**2 + 2 * x**2),
            y * gain + 2 * p2 * x * y + p1 * (r**2 + 2 * y**2),
        )
    return np.column_stack([K[0] * x + K[2], K[4] * y + K[5]])


def rays(info, pixels, size=(640, 480), rectified=False):
    intrinsics = Intrinsics.read(info, rectified)
    intrinsics.check_size(size)
    return intrinsics.rays((np.array(pixels) + 0.5) / size)


def stereo_info(**fields):
    return camera_info(k=K, p=P, r=TURN.as_matrix().ravel().tolist(), **fields)


@pytest.mark.parametrize('model', LENSES)
def test_distortion_is_undone(model):
    info = stereo_info(distortion_model=model, d=LENSES[model])
    found = rays(info, project(POINTS, model, LENSES[model]))
    np.testing.assert_allclose(found, np.column_stack([POINTS, np.ones(200)]), atol=1e-5)


def test_a_rectified_image_uses_p_and_r_whatever_the_lens():
    info = stereo_info(distortion_model='double_sphere', d=[0.3, 0.6])
    points = np.column_stack([POINTS, np.ones(200)])
    seen = TURN.apply(points) @ np.reshape(P, (3, 4))[:, :3].T
    found = rays(info, seen[:, :2] / seen[:, 2:], rectified=True)
    np.testing.assert_allclose(found * TURN.apply(points)[:, 2:], points, atol=1e-9)


def test_a_rectified_image_without_distortion_needs_no_p():
    info = camera_info(p=[0.0] * 12, r=[0.0] * 9, d=[], distortion_model='')
    assert rays(info, [419.5, 239.5], rectified=True) == pytest.approx([0.2, 0, 1])


def test_raw_and_rectified_rays_match_image_geometry(ros_reference):
    info = stereo_info(d=[-0.1, 0.02, 0.002, -0.001, 0.0], roi=window(100, 60, 400, 300))
    pixels = np.random.default_rng(0).uniform(0, 300, (50, 2)).tolist()
    rectified, expected = zip(*ros_reference('rays', info, pixels), strict=True)
    for found in rays(info, pixels, (400, 300)), rays(info, rectified, (400, 300), True):
        # image_geometry leaves its rays turned by R.
        found = TURN.apply(found / np.linalg.norm(found, axis=1, keepdims=True))
        np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize(
    ('fields', 'origin', 'scale', 'size'),
    [
        ({}, (0, 0), (2, 2), (320, 240)),
        ({}, (0, 0), (0.5, 0.5), (1280, 960)),
        ({'binning_x': 2, 'binning_y': 4}, (0, 0), (2, 4), (320, 120)),
        ({'roi': window(50, 70, 200, 300)}, (50, 70), (1, 1), (200, 300)),
        (
            {'roi': window(50, 70, 200, 300), 'binning_x': 2, 'binning_y': 2},
            (50, 70),
            (2, 2),
            (100, 150),
        ),
    ],
)
def test_roi_binning_and_resizing_keep_the_rays(fields, origin, scale, size):
    d = LENSES['plumb_bob']
    pixels = (project(POINTS, 'plumb_bob', d) + 0.5 - origin) / scale - 0.5
    found = rays(camera_info(k=K, d=d, **fields), pixels, size)
    np.testing.assert_allclose(found[:, :2], POINTS, atol=1e-5)


def test_an_image_of_another_shape_is_refused():
    with pytest.raises(BadFrameError, match='for 640x480 images, and this one is 1280x720'):
        rays(camera_info(), [0, 0], (1280, 720))


@pytest.mark.parametrize(
    ('model', 'd', 'focal'),
    [
        ('plumb_bob', [-0.5, 0, 0, 0, 0], 400),  # No ray reaches the corner.
        ('plumb_bob', [-0.6, 0.12, 0, 0, 0], 400),  # Only one beyond the polynomial's fold does.
        ('equidistant', [0, 0, 0, 0], 200),  # The corner looks backwards.
    ],
)
def test_where_distortion_cannot_be_undone_there_is_no_ray(model, d, focal):
    info = camera_info(focal=focal, distortion_model=model, d=d)
    found = rays(info, np.linspace([320, 240], [0, 0], 200))
    assert np.isfinite(found[:50]).all()
    assert np.isnan(found[170:]).all()


@pytest.mark.parametrize(
    ('fields', 'reason'),
    [
        ({'k': [0.0] * 9}, 'uncalibrated: it has the focal lengths 0 and 0 in K'),
        ({'k': np.eye(3).ravel()}, 'focal lengths 1 and 1'),
        ({'k': [*K[:2], math.nan, *K[3:]]}, 'not finite'),
        ({'d': [math.inf, 0, 0, 0, 0]}, 'not finite'),
        ({'distortion_model': 'double_sphere'}, "model 'double_sphere'"),
        ({'distortion_model': '', 'd': [0.1]}, "model '' with 1 coefficients"),
        ({'distortion_model': 'equidistant', 'd': [0.1] * 5}, 'with 5 coefficients'),
        ({'width': 0, 'height': 0}, 'for 0x0 images'),
    ],
)
def test_a_useless_calibration_is_refused(fields, reason):
    with pytest.raises(BadFrameError, match=reason):
        Intrinsics.read(camera_info(**fields))


@pytest.mark.parametrize(
    ('fields', 'reason'),
    [({'p': [0.0] * 12, 'd': [0.1]}, 'in P'), ({'r': [1.0] * 9}, 'no rotation')],
)
def test_a_useless_rectification_is_refused(fields, reason):
    with pytest.raises(BadFrameError, match=reason):
        Intrinsics.read(camera_info(**fields), rectified=True)


def test_ros_1_spells_the_matrices_in_capitals():
    fields = vars(camera_info()).items()
    info = SimpleNamespace(**{name.upper() if len(name) == 1 else name: v for name, v in fields})
    assert rays(info, [419.5, 239.5]) == pytest.approx([0.2, 0, 1])
