import math
from dataclasses import replace

import numpy as np
import pytest

from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Roi
from axvlm_ros.engine.sighting import Sighting
from axvlm_ros.geometry.depth import DepthImage
from axvlm_ros.geometry.intrinsics import Intrinsics
from axvlm_ros.geometry.poses import Pose
from test.geometry.messages import BODY_TO_OPTICAL, camera_info, depth_image

SIZE = 640, 480
CUP = Sighting('cup', 0.9, Roi(80, 100, 80, 80))
"""200 pixels left of the axis and 100 above it, with a focal length of 500."""
DEPTH = np.full((480, 640), 5.0)
DEPTH[100:180, 80:160] = 2
LENS = Placement(intrinsics=Intrinsics.read(camera_info()))


def with_depth(metres):
    pose = Pose('map', (10, 0, 1), BODY_TO_OPTICAL)
    return replace(LENS, depth=DepthImage.of(depth_image(metres)), camera_pose=pose)


def test_a_plain_picture_has_nothing_to_add_and_no_problem():
    assert Placement().place([CUP], SIZE) == ([CUP], [])


def test_time_viewpoint_and_reasons_need_no_calibration():
    viewpoint = Pose('map', (1, 2, 0), (0, 0, 0, 1))
    placed = Placement(7.5, viewpoint, {'info': 'None came.'}).place([CUP], SIZE)
    assert placed == ([replace(CUP, seen=7.5, viewpoint=viewpoint)], ['None came.'])


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
def test_the_bearing_is_left_positive_in_the_upright_picture(rotate):
    scene = replace(Scene.of_picture(np.zeros((480, 640, 3), np.uint8)), rotate=rotate)
    (upright,) = scene.pictures()
    box = scene.to_camera(Roi(upright.shape[1] // 2 - 160, 30, 20, 20), upright)
    (cup,), problems = replace(LENS, rotate=rotate).place([replace(CUP, roi=box)], SIZE)
    assert cup.bearing == pytest.approx(math.atan(150 / 500))
    assert (math.isnan(cup.distance), cup.position, problems) == (True, None, [])


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
def test_a_desk_before_the_thing_is_known_however_the_camera_is_mounted(rotate):
    rows = np.arange(400)[:, None] - 199.5
    upright = np.where(rows > 100, 100 / rows, 5.0) * np.ones(400)
    upright[100:300, 150:250] = 2
    scene = replace(Scene.of_picture(np.zeros((400, 400, 3), np.uint8)), rotate=rotate)
    boxes = (scene.to_camera(Roi(*b), upright) for b in [(150, 120, 100, 200), (170, 260, 60, 60)])
    depth = DepthImage.of(depth_image(np.rot90(upright, rotate // 90).copy()))
    intrinsics = Intrinsics.read(camera_info(400, 400))
    placement = Placement(intrinsics=intrinsics, depth=depth, rotate=rotate)
    (person,), _ = placement.place([Sighting('person', 1, *boxes)], (400, 400))
    assert person.distance == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize('depth', [DEPTH, DEPTH[::4, ::4].copy(), np.kron(DEPTH, np.ones((2, 2)))])
def test_depth_of_any_resolution_gives_the_range_and_the_position(depth):
    (cup,), problems = with_depth(depth).place([CUP], SIZE)
    assert cup.distance == pytest.approx(math.hypot(2, 0.8, 0.4), abs=0.01)
    assert cup.bearing == pytest.approx(math.atan(0.4), abs=0.005)
    frame_id, *position = vars(cup.position).values()
    assert (frame_id, position, problems) == ('map', pytest.approx([12, 0.8, 1.4], abs=0.01), [])


def test_depth_is_taken_in_the_core_and_not_in_the_middle_of_a_loose_box():
    loose = replace(CUP, roi=Roi(80, 100, 400, 300), core=Roi(100, 120, 40, 40))
    assert with_depth(DEPTH).place([loose], SIZE)[0][0].position.x == pytest.approx(12)


@pytest.mark.parametrize(
    ('placement', 'reason'),
    [
        (with_depth(DEPTH[:360]), 'is 640x360 and the frame 640x480'),
        (with_depth(DEPTH * 0), "No distance to 'cup'"),
        (replace(LENS, depth=DepthImage('png', b'junk', True)), 'not a picture'),
    ],
)
def test_useless_depth_leaves_the_bearing_and_one_reason(placement, reason):
    (cup, _), (problem,) = placement.place([CUP, CUP], SIZE)
    assert cup.bearing == pytest.approx(math.atan(0.4))
    assert (math.isnan(cup.distance), cup.position) == (True, None)
    assert reason in problem


FOLDED = Intrinsics.read(camera_info(d=[-2.0, 0, 0, 0, 0]))


@pytest.mark.parametrize(
    ('placement', 'roi', 'size', 'reason'),
    [
        (with_depth(DEPTH), CUP.roi, (640, 360), 'CameraInfo is for 640x480'),
        (with_depth(DEPTH), Roi(700, 0, 9, 9), SIZE, 'outside the frame'),
        (replace(with_depth(DEPTH), intrinsics=FOLDED), CUP.roi, SIZE, "No bearing to 'cup'"),
    ],
)
def test_without_a_ray_nothing_is_placed(placement, roi, size, reason):
    (cup,), problems = placement.place([replace(CUP, roi=roi)], size)
    assert (math.isnan(cup.bearing), math.isnan(cup.distance), cup.position) == (True, True, None)
    assert reason in problems[-1]


@pytest.mark.filterwarnings('error')
def test_any_depth_and_box_give_a_point_of_the_image_or_a_reason():
    random = np.random.default_rng(0)
    for _ in range(150):
        cells = random.choice([0, np.inf, 1e-30, 0.5, 2, 2.05, 150], (3, 4))
        depth = np.kron(cells, np.ones((random.choice([1, 2, 40]),) * 2))
        boxes = (Roi(*random.integers(random.choice([3, 500]), size=4).tolist()) for _ in 'ab')
        (thing,), problems = with_depth(depth).place([Sighting('thing', 1, *boxes)], SIZE)
        assert bool(problems) == math.isnan(thing.distance) == (thing.position is None)
        assert problems or np.isclose(cells, thing.position.x - 10, rtol=0.03).any()
