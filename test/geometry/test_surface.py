import itertools
from functools import cache

import numpy as np
import pytest

from axvlm_ros.engine import Roi
from axvlm_ros.errors import BadFrameError
from axvlm_ros.geometry.intrinsics import Intrinsics
from axvlm_ros.geometry.surface import Box, point_on_thing
from test.geometry.rendering import (
    FLOOR,
    FOCAL,
    HEIGHT,
    INFO,
    WIDTH,
    Solid,
    View,
    chair,
    sensed,
    wall,
)

TABLE = Solid((0.1, 1.2), (-0.6, 0.6), (0.66, 0.7))
SCENES = {
    'crate on the floor': ([Solid((1.6, 2), (-0.3, 0.3), (0, 0.4))], [wall(4)], 0.6, 10, 10),
    'cup on a table': ([Solid((0.6, 0.68), (-0.04, 0.04), (0.7, 0.82))], [TABLE, wall(3)], 1, 25),
    'crate from above': ([Solid((0.6, 1.2), (-0.3, 0.3), (0, 0.4))], [], 1.5, 50),
    'cup from above': ([Solid((0.3, 0.38), (-0.04, 0.04), (0.7, 0.82))], [TABLE], 1.3, 60),
    'case on a side wall': (
        [Solid((1.8, 2), (0.5, 0.7), (0.4, 1))],
        [Solid((-9, 30), (0.7, 2), (0, 9)), wall(12)],
    ),
    'shallow case on a wall': ([Solid((2, 2.2), (-0.2, 0.2), (0.4, 0.9))], [wall(2.2)]),
    'person behind a desk': ([Solid((1.7, 2), (-0.25, 0.25), (0, 1.4))], [TABLE, wall(3)], 1.0),
}


@cache
def view_of(name):
    thing, others, *camera = SCENES[name]
    return View(thing, [FLOOR, *others], *camera)


def locate(depth, roi, core):
    boxes = (
        Box(*np.divide([x, y, x + width, y + height], [WIDTH, HEIGHT] * 2))
        for x, y, width, height in (vars(roi).values(), vars(core).values())
    )
    depth = np.where(depth < 20, depth, np.nan).astype(np.float32)
    return np.array(point_on_thing(depth, Intrinsics.read(INFO), *boxes, (0, -1, 0)))


def assert_on_thing(view, point):
    assert view.miss(point) < 0.02 * np.linalg.norm(point)


@pytest.mark.parametrize('name', SCENES)
def test_a_core_across_any_edge_gives_a_point_on_the_thing(name):
    view = view_of(name)
    depth = sensed(view.depth)
    for scale, right, down in itertools.product([0.8, 1.5], [-0.45, 0, 0.45], [-0.45, 0, 0.45]):
        roi, core = view.box(scale, right / 2, down / 2), view.box(0.5, right, down)
        assert_on_thing(view, locate(depth, roi, core))


def test_a_background_out_of_range_is_not_taken_for_holes_in_the_thing():
    view = View([Solid((3, 3.3), (-0.2, 0.2), (0, 1.5))], [FLOOR])
    assert_on_thing(view, locate(sensed(view.depth), view.box(1.2), view.box(0.5, 0.45, -0.45)))


def test_a_floor_that_fills_most_of_the_core_does_not_win():
    view = view_of('crate on the floor')
    core = view.box(0.8, down=0.65)
    assert view.share(core) < 0.35
    point = locate(sensed(view.depth), view.box(1.5, down=0.3), core)
    assert_on_thing(view, point)
    assert (view.origin + view.rotation.apply(point))[2] > 0.02


def test_a_flat_top_is_not_taken_for_a_table_when_only_the_floor_is_beyond():
    view = view_of('crate from above')
    core = view.box(0.4, down=-0.52)
    assert 0.35 < view.share(core) < 0.5
    for seed in range(8):  # Noise decides which of two parallel planes is judged first.
        assert_on_thing(view, locate(sensed(view.depth, seed), view.box(0.5, down=-0.45), core))


def test_a_chair_is_found_and_not_the_wall_in_its_gaps():
    view = View(chair(1.5), [FLOOR, wall(3)], 0.7)
    for core in view.box(0.5), view.box(0.4, down=-0.3), view.box():
        assert view.share(core) < 0.45
        assert_on_thing(view, locate(sensed(view.depth), view.box(), core))


@pytest.mark.parametrize(
    'flat', [Solid((1.997, 2), (0.3, 1.1), (0.5, 1.2)), Solid((1, 1.8), (0.2, 1), (0, 0.003))]
)
def test_a_poster_or_a_rug_is_placed_at_the_middle_of_its_core(flat):
    view = View([flat], [FLOOR, wall(2)], 0.9, 15, 30)
    core = view.box(0.5)
    point = locate(sensed(view.depth), view.box(), core)
    assert_on_thing(view, point)
    middle = core.x_offset + (core.width - WIDTH) / 2, core.y_offset + (core.height - HEIGHT) / 2
    assert point[:2] / point[2] * FOCAL == pytest.approx(middle, abs=3)


@pytest.mark.parametrize('name', SCENES)
def test_glass_is_not_placed_on_what_is_around_it(name):
    view = view_of(name)
    depth = sensed(np.where(view.mask, np.nan, view.depth))
    for core in view.box(0.5), view.box(1.3), view.box(0.5, 0.45), view.box(0.5, down=0.45):
        with pytest.raises(BadFrameError, match=r'% of it has no depth'):
            locate(depth, view.box(1.3), core)


def test_holes_in_a_thing_that_stands_out_do_no_harm():
    view = view_of('crate on the floor')
    depth, shiny = sensed(view.depth), view.box(0.4)
    depth[shiny.y_offset :, shiny.x_offset :][: shiny.height, : shiny.width] = np.nan
    assert_on_thing(view, locate(depth, view.box(), view.box(0.5)))


def test_scattered_drop_outs_are_not_taken_for_glass():
    depth = np.where(np.random.default_rng(0).random((HEIGHT, WIDTH)) < 0.55, np.nan, 2)
    assert locate(depth, Roi(100, 80, 80, 80), Roi(120, 100, 40, 40))[2] == pytest.approx(2)


def test_speckle_is_no_surface_even_if_it_all_has_one_depth():
    depth = np.full((HEIGHT, WIDTH), 4.0)
    depth[80:160, 100:180] = 2
    depth[np.random.default_rng(0).random(depth.shape) < 0.15] = 0.5
    assert locate(depth, Roi(100, 80, 80, 80), Roi(120, 100, 40, 40))[2] == pytest.approx(2)


def test_a_thin_pole_leaves_the_distance_open_rather_than_give_the_wall():
    depth = np.full((HEIGHT, WIDTH), 4.0)
    depth[:, 139:141] = 2
    with pytest.raises(BadFrameError, match='either may be the thing'):
        locate(depth, Roi(100, 80, 80, 80), Roi(120, 100, 40, 40))


def test_a_neighbour_over_the_cores_edge_leaves_the_distance_open():
    depth = np.full((HEIGHT, WIDTH), 4.0)
    depth[80:160, 100:180], depth[:, 152:] = 3, 1
    with pytest.raises(BadFrameError, match='either may be the thing'):
        locate(depth, Roi(100, 80, 80, 80), Roi(120, 100, 40, 40))


def test_a_deep_thing_is_not_in_doubt_for_having_a_near_edge():
    view = View([Solid((1, 3), (-0.7, 0.7), (0, 0.5))], [FLOOR, wall(4)], 1.2, 20)
    assert_on_thing(view, locate(sensed(view.depth), view.box(), view.box(0.4, down=-0.25)))


@pytest.mark.parametrize('box', [Roi(0, 0, WIDTH, HEIGHT), Roi(319, 239, 1, 1), Roi(0, 9, 1, 50)])
def test_boxes_of_any_size_are_placed(box):
    assert locate(np.full((HEIGHT, WIDTH), 2.0), box, box)[2] == pytest.approx(2)
