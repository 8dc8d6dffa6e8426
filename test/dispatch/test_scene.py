import numpy as np
import pytest

from axvlm_ros.dispatch import Scene
from axvlm_ros.engine import Roi
from test.pictures import plain


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
@pytest.mark.parametrize('roi', [Roi(), Roi(5, 3, 30, 500)])
def test_a_box_comes_back_in_the_cameras_own_pixels(rotate, roi):
    frame = plain((0, 0, 0))
    frame[10:14, 20:27] = 255
    scene = Scene(Scene.of_picture(frame).messages, rotate=rotate, roi=roi)
    [picture] = scene.pictures()
    rows, columns = np.nonzero(picture[..., 0])
    box = Roi(columns.min(), rows.min(), np.ptp(columns) + 1, np.ptp(rows) + 1)
    assert scene.to_camera(box, picture) == Roi(20, 10, 7, 4)


def test_a_scene_grows_older_and_never_younger():
    scene = Scene([], age=0.5)
    assert (scene.aged(2).age, scene.aged(-100).age) == (2.5, 0.5)
