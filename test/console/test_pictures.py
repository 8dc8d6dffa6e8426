from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.console.pictures import Geometry, upright_jpeg
from axvlm_ros.dispatch import Scene
from axvlm_ros.engine import Roi
from axvlm_ros.frames.messages import image_message
from test.pictures import plain


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
def test_a_box_lies_where_its_pixels_show_in_the_upright_picture(rotate):
    picture, roi = plain((0, 0, 0), 320, 240), Roi(16, 32, 96, 48)
    picture[32:80, 16:112] = 255
    scene = Scene([image_message(picture)], rotate=rotate, roi=Roi(0, 0, 8, 8), detect_blind=True)
    shown = np.asarray(Image.open(BytesIO(upright_jpeg(scene))))[..., 0] > 128
    assert np.array_equal(shown, np.rot90(picture[..., 0] > 0, -rotate // 90))
    (top, left), (bottom, right) = np.argwhere(shown)[[0, -1]]
    box = np.array([left, top, right + 1 - left, bottom + 1 - top]) / np.tile(shown.shape[::-1], 2)
    assert Geometry.of(scene).to_box(roi) == pytest.approx(box)
    assert Geometry.of(scene).to_roi(box.tolist()) == roi


def test_a_box_with_no_area_is_one_pixel_and_never_the_whole_frame():
    assert Geometry(320, 240, 0).to_roi([1, 1, 0, 0]) == Roi(319, 239, 1, 1)


def test_a_roi_is_clipped_to_its_frame():
    geometry = Geometry(100, 100, 0)
    assert geometry.to_box(Roi(50, 75, 1000, 1000)) == (0.5, 0.75, 0.5, 0.25)
    assert geometry.to_box(Roi()) is geometry.to_box(Roi(100, 0, 5, 5)) is None
