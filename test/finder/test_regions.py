import numpy as np
import pytest

from axvlm_ros.engine import Roi
from axvlm_ros.finder.regions import sightings_in


def heat(*blocks):
    """Each block is (x, y, width, height, level), in a map of 10x10 cells."""
    cells = np.zeros((10, 10), np.float32)
    for x, y, width, height, level in blocks:
        cells[y : y + height, x : x + width] = level
    return cells


def boxes(cells, min_score=0.5, size=(200, 100)):
    return [each.roi for each in sightings_in(cells, 'cup', size, min_score)]


def test_the_box_is_the_hill_and_the_core_is_its_top():
    [sighting] = sightings_in(heat((1, 2, 4, 5, 0.2), (2, 3, 1, 2, 0.3)), 'cup', (200, 100), 0.5)
    assert (sighting.roi, sighting.core) == (Roi(20, 20, 80, 50), Roi(40, 30, 20, 20))


def test_two_hills_are_two_things_unless_a_ridge_joins_them():
    hills = (0, 0, 2, 2, 0.28), (6, 0, 2, 2, 0.3)
    assert boxes(heat(*hills)) == [Roi(120, 0, 40, 20), Roi(0, 0, 40, 20)]
    assert len(boxes(heat(*hills, (2, 0, 4, 1, 0.12)))) == 1


def test_a_faint_hill_beside_a_clear_one_is_not_a_second_thing():
    assert len(boxes(heat((0, 0, 2, 2, 0.17)))) == 1
    assert boxes(heat((0, 0, 2, 2, 0.17), (6, 0, 2, 2, 0.3))) == [Roi(120, 0, 40, 20)]


def test_min_score_decides_what_is_absent():
    faint = heat((0, 0, 2, 2, 0.1))
    assert (len(boxes(faint)), len(boxes(faint, 0.1))) == (0, 1)
    assert not boxes(heat(), 0.0)


@pytest.mark.parametrize('size', [(1, 1), (3, 7), (641, 479)])
def test_a_box_is_never_empty_and_never_leaves_the_picture(size):
    [box] = boxes(heat((9, 9, 1, 1, 0.3)), size=size)
    assert min(box.width, box.height) >= 1
    assert (box.x_offset + box.width, box.y_offset + box.height) == size
