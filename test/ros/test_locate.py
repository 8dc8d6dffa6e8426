"""`locate` from end to end, with a DeepSeek-VL2 whose weights make it generate one known box."""

from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from sensor_msgs.msg import CompressedImage, RegionOfInterest

from axvlm_ros import Status
from axvlm_ros.engine import Region, Roi
from test.families.tiny_deepseek_vl2 import write_fixed_answer
from test.ros.robot import image, start_robot

# Ninths of 999, and sides that are multiples of 9: the box falls on whole pixels.
ANSWER = ['<|ref|>', 'cup', '<|/ref|>', '<|det|>', '[[111,222,', '444,777]]', '<|/det|>']
FRAME = np.full((450, 630, 3), 40, np.uint8)
WHOLE, PART = Roi(0, 0, 630, 450), Roi(100, 30, 360, 270)


@pytest.fixture(scope='module')
def locator(tmp_path_factory):
    folder = write_fixed_answer(tmp_path_factory.mktemp('reciter'), ANSWER)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('AXVLM_CACHE', str(folder / 'cache'))
        with start_robot({'model': str(folder)}) as robot:
            robot.camera().show(FRAME)
            yield robot


def expected_roi(roi, rotate):
    """Paint the box on the upright picture, turn that back, and look for the paint in the frame."""
    upright = Image.new('L', (roi.width, roi.height)).rotate(-rotate, expand=True)
    wide, high = upright.width // 9, upright.height // 9
    upright.paste(255, (1 * wide, 2 * high, 4 * wide, 7 * high))
    frame = Image.new('L', (WHOLE.width, WHOLE.height))
    frame.paste(upright.rotate(rotate, expand=True), (roi.x_offset, roi.y_offset))
    left, top, right, bottom = frame.getbbox()
    return Roi(left, top, right - left, bottom - top)


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
@pytest.mark.parametrize('roi', [Roi(), PART], ids=['whole', 'roi'])
def test_regions_are_in_the_cameras_own_pixels(locator, roi, rotate):
    assert locator.set('camera.front.rotate', rotate).successful
    answer = locator.ask(question='the red cup', locate=True, roi=RegionOfInterest(**vars(roi)))
    box = expected_roi(roi if roi.width else WHOLE, rotate)
    assert answer.regions == (Region('cup', box),), answer.error


def test_the_region_is_drawn_on_the_cameras_own_frame(locator):
    assert locator.set('camera.front.rotate', 90).successful
    annotated = locator.subscribe(CompressedImage, 'annotated/compressed')
    locator.ask(question='the red cup', locate=True, roi=RegionOfInterest(**vars(PART)))
    locator.wait_for(lambda: annotated, 'an annotated frame')

    picture = np.asarray(Image.open(BytesIO(bytes(annotated[0].data))))
    assert picture.shape == FRAME.shape
    rows, columns = np.nonzero(picture[:360, :, 0] > 150)  # Above the caption.
    drawn = [columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)]
    assert drawn == pytest.approx(list(vars(expected_roi(PART, 90)).values()), abs=2)


def test_a_picture_in_the_request_is_not_rotated(locator):
    assert locator.set('camera.front.rotate', 90).successful
    answer = locator.ask(question='the red cup', locate=True, images=[image(FRAME)])
    assert answer.regions == (Region('cup', expected_roi(WHOLE, 0)),)


def test_several_pictures_are_refused_and_the_node_lives_on(locator):
    answer = locator.ask(question='the red cup', locate=True, images=[image(FRAME)] * 2)
    assert answer.status is Status.BAD_REQUEST
    assert 'one picture' in answer.error
    assert locator.ask(question='the red cup', locate=True).regions
