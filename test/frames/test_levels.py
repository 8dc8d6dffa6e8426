from itertools import pairwise

import numpy as np
import pytest

from axvlm_ros.frames import decode
from axvlm_ros.frames.blindness import blindness
from test.frames.cameras import compressed, image, sensor_values, zstd
from test.pictures import ASTRONAUT, CAT, COFFEE

PHOTO = ASTRONAUT[:480:4, :480:3].astype(int)  # 160x120, as a small thermal camera.
NOISE = np.random.default_rng(0).normal(0, 5, (120, 160))
NEAR, FAR = np.s_[30:110, 90:120], np.s_[50:64, 100:105]


def camera(values, encoding='mono16'):
    return image(np.asarray(values).clip(0, 65535).astype(np.uint16), encoding, (160, 120))


def grey(values):
    return decode(camera(values))[..., 0].astype(int)


def thermal(offset=29_300, person=NEAR, furniture=1):
    """In hundredths of a kelvin: a room that varies by 2.5 K, and a person who is 14 K warmer."""
    scene = offset + NOISE + furniture * PHOTO[..., 0]
    scene[person] = offset + 1400 + NOISE[person]
    return scene


def with_outliers(values, value, where=np.s_[4:7, 4:7]):
    changed = np.array(values)
    changed[where] = value
    return changed


@pytest.mark.parametrize('offset', [3000, 8000, 15_500, 29_300, 32_000, 60_000])
@pytest.mark.parametrize('person', [NEAR, FAR], ids=['near', 'far'])
@pytest.mark.parametrize('cup', [0, 3, 12, 27])
def test_a_person_stands_out_from_the_room_whatever_else_is_hot(offset, person, cup):
    picture = grey(with_outliers(thermal(offset, person), offset + 4000, np.s_[:cup, :cup]))
    assert np.median(picture[person]) - np.median(picture[30:, :80]) > 70


@pytest.mark.parametrize(
    ('value', 'where'),
    [
        (33_300, np.s_[4:7, 4:7]),
        (500, np.s_[4:7, 4:7]),
        (0, np.s_[:3]),
        (65_535, np.s_[:, 7]),
        (65_535, np.s_[::9, ::9]),
    ],
)
def test_hot_dead_and_stuck_pixels_leave_a_thermal_picture_as_it_was(value, where):
    change = grey(with_outliers(thermal(), value, where)) - grey(thermal())
    assert np.abs(with_outliers(change, 0, where)).max() <= 2


def test_a_row_of_telemetry_leaves_a_person_bright():
    telemetry = np.random.default_rng(0).integers(0, 65_536, 160)
    picture = grey(with_outliers(thermal(), telemetry, -1))
    assert np.median(picture[NEAR]) - np.median(picture[:, :80]) > 100


@pytest.mark.parametrize('encoding', ['mono16', 'rgb16', 'bgra16', 'bayer_rggb16'])
@pytest.mark.parametrize('bits', [10, 12, 14])
@pytest.mark.parametrize('excess', [1, 9000, 65_535])
def test_a_few_pixels_beyond_a_sensors_bits_darken_nothing(encoding, bits, excess):
    full = sensor_values(PHOTO, encoding.replace('mono', 'bayer_rggb'))
    values = full / 65535 * (2**bits - 1)
    picture = decode(camera(with_outliers(values, 2**bits - 1 + excess), encoding))
    assert np.abs(picture - decode(camera(full, encoding)).astype(int))[10:].max() <= 1


def test_a_scene_that_slowly_brightens_never_jumps():
    gains = 0.8 * 1.02 ** np.arange(290)
    means = [grey((PHOTO[..., 1] + 20) * gain).mean() for gain in gains]
    assert max(abs(after / before - 1) for before, after in pairwise(means)) < 0.12


def test_a_thermal_camera_that_drifts_never_jumps():
    means = [grey(thermal(offset)).mean() for offset in range(600, 6000, 150)]
    assert max(abs(after - before) for before, after in pairwise(means)) < 15


@pytest.mark.parametrize('photo', [ASTRONAUT, CAT, COFFEE, CAT // 2 + 128], ids=range(4))
def test_full_range_and_msb_aligned_photos_are_not_stretched(photo):
    values = photo[:240:2, :320:2, 0].astype(int)
    assert np.array_equal(grey(values * 257), values)
    assert np.abs(grey(values * 4095 // 255 << 4) - values).max() <= 1


def is_blind(message):
    return bool(blindness(message, decode(message)))


WRAPPERS = pytest.mark.parametrize(
    'wrap',
    [camera, lambda v: zstd(camera(v)), lambda v: compressed(v.astype(np.uint16), 'PNG', 'png')],
    ids=['raw', 'zstd', 'png'],
)


@WRAPPERS
@pytest.mark.parametrize('offset', [64, 250, 8000, 29_300, 40_000])
@pytest.mark.parametrize('stuck', [0, 45_000, 65_535])
def test_a_covered_lens_is_blind_on_any_offset_and_with_stuck_pixels(wrap, offset, stuck):
    scattered = np.random.default_rng(1).random(NOISE.shape) < 0.005
    assert is_blind(wrap(with_outliers(offset + NOISE, stuck, scattered)))


def test_a_covered_16_bit_colour_camera_is_blind_but_a_red_wall_is_not():
    assert is_blind(camera(np.tile(64 + NOISE, 3), 'rgb16'))
    assert not is_blind(camera((NOISE[..., None] + [3000, 300, 300]).reshape(120, -1), 'rgb16'))


@WRAPPERS
@pytest.mark.parametrize(('person', 'furniture'), [(NEAR, 1), (FAR, 0), (np.s_[:0], 0.2)])
def test_a_thermal_scene_is_not_blind(wrap, person, furniture):
    assert not is_blind(wrap(with_outliers(thermal(29_300, person, furniture), 33_300)))


def beside_a_stove(share, heat, sky=0.0, person=NEAR):
    """The stove grows from the top, and a sky of -40 to -25 C from the bottom, around the rest."""
    scene = thermal(person=person)
    free = np.ones(scene.shape, bool)
    free[person] = free[ROOM] = False
    pixels = np.flatnonzero(free)
    hot, cold = round(share * scene.size), round(sky * scene.size)
    scene.flat[pixels[:hot]] = np.linspace(*heat, hot) + NOISE.flat[:hot]
    scene.flat[pixels[::-1][:cold]] = np.linspace(23_300, 24_800, cold)
    return grey(scene)


ROOM = np.s_[50:70, 40:60]
STOVES = {
    'at 100 C': (37_300, 37_300),
    'at 250 C': (52_300, 52_300),
    'from 60 to 350 C': (33_300, 62_300),
    'beyond the range': (70_000, 70_000),
}


@pytest.mark.parametrize('stove', STOVES)
@pytest.mark.parametrize('sky', [0, 0.3])
@pytest.mark.parametrize('person', [NEAR, FAR], ids=['near', 'far'])
def test_a_person_stands_out_and_nothing_jumps_while_a_stove_grows(stove, sky, person):
    shares = [*np.arange(0, 0.01, 0.0005), *np.arange(0.01, 0.31, 0.01)]
    pictures = [beside_a_stove(share, STOVES[stove], sky, person) for share in shares]
    levels = np.array([[np.median(each[person]), np.median(each[ROOM])] for each in pictures])
    assert (levels[:, 0] - levels[:, 1]).min() > 50
    assert np.abs(np.diff(levels, axis=0)).max() < 15
