"""A camera message as a picture file that holds exactly its decoded pixels."""

from contextlib import suppress
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.messages import decode
from axvlm_ros.frames.pictures import as_rgb, open_image

_JPEG_START = b'\xff\xd8\xff'


class PictureFile(NamedTuple):
    format: str
    """'jpeg' or 'png'."""
    data: bytes


def lossless_file(message: Any) -> PictureFile:
    """The camera's own JPEG where that will do, as it is a tenth of a PNG's size.

    It will not do where a viewer shows other pixels, as for a Bayer mosaic or swapped colours.
    """
    picture = decode(message)
    if bytes(message.data[: len(_JPEG_START)]) == _JPEG_START:
        jpeg = bytes(message.data)
        with suppress(BadFrameError), open_image(BytesIO(jpeg), 'The frame') as image:
            if np.array_equal(as_rgb(image), picture):
                return PictureFile('jpeg', jpeg)
    png = BytesIO()
    Image.fromarray(picture).save(png, 'PNG', compress_level=1)
    return PictureFile('png', png.getvalue())
