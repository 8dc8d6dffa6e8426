from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.frames import decode
from axvlm_ros.frames.lossless import lossless_file
from axvlm_ros.frames.messages import image_message
from test.frames.cameras import compressed
from test.pictures import CAT


def test_a_cameras_own_jpeg_is_kept():
    message = compressed(CAT, 'JPEG', 'rgb8; jpeg compressed bgr8')
    assert lossless_file(message) == ('jpeg', bytes(message.data))


@pytest.mark.parametrize(
    'message',
    [
        image_message(CAT),
        compressed(CAT[..., 0], 'JPEG', 'bayer_rggb8; jpeg compressed bayer_rggb8'),
    ],
    ids=['raw', 'mosaic'],
)
def test_any_other_frame_opens_as_its_decoded_pixels(message):
    file = lossless_file(message)
    assert file.format == 'png'
    assert np.array_equal(Image.open(BytesIO(file.data)), decode(message))
