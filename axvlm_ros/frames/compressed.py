"""sensor_msgs/CompressedImage -> RGB.

The codec is detected from the bytes, as `format` is free text. Only its first word is trusted: the
encoding before compression, which alone reveals a Bayer mosaic.
"""

import io
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from PIL import Image

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import Encoding, Kind, find_encoding
from axvlm_ros.frames.pictures import open_image
from axvlm_ros.frames.pixels import Rgb, grey_to_rgb, to_8_bits
from axvlm_ros.frames.raw import payload


def decode_compressed(message: Any) -> Rgb:
    with _open_payload(message) as image:
        # Pillow refuses a truncated JPEG, which OpenCV pads with grey.
        # Only OpenCV keeps 16-bit colour.
        pixels = (
            _decode_with_pillow(image)
            if image.format in ('JPEG', 'MPO')
            else _decode_with_opencv(message)
        )
    if pixels.ndim == 3:
        return np.ascontiguousarray(to_8_bits(pixels))
    source = source_encoding(message)
    return source.to_rgb(pixels) if source and source.is_bayer else grey_to_rgb(pixels)


def compressed_kind(message: Any) -> Kind:
    """Reads only the picture's header."""
    try:
        with _open_payload(message) as image:
            grey = Image.getmodebase(image.mode) == 'L'
    except BadFrameError:
        return Kind.UNKNOWN
    source = source_encoding(message)
    return Kind.MONO if grey and not (source and source.is_bayer) else Kind.COLOUR


def compressed_size(message: Any) -> tuple[int, int]:
    """Reads only the picture's header."""
    with _open_payload(message) as image:
        return image.size


def source_encoding(message: Any) -> Encoding | None:
    """The encoding before compression, if `format` names a known one."""
    return find_encoding(message.format.partition(';')[0])


def _open_payload(message: Any) -> AbstractContextManager[Image.Image]:
    name = f'The compressed frame (format {message.format!r}, {len(message.data)} bytes)'
    return open_image(io.BytesIO(payload(message)), name)


def _decode_with_pillow(image: Image.Image) -> Any:
    return np.array(image if image.mode in ('L', 'RGB') else image.convert('RGB'))


def _decode_with_opencv(message: Any) -> Any:
    import cv2

    pixels = cv2.imdecode(np.frombuffer(payload(message), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise ValueError('no 8-bit or 16-bit pixels could be read')
    return pixels if pixels.ndim == 2 else pixels[..., 2::-1]
