"""sensor_msgs/CompressedImage -> RGB.

The codec is detected from the bytes, as `format` is free text. compressed_image_transport writes
'SOURCE; CODEC compressed TARGET' there, which alone reveals a mosaic, or swapped channels.
"""

import io
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
from PIL import Image

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import Encoding, Kind, find_encoding
from axvlm_ros.frames.jpeg import without_end
from axvlm_ros.frames.pictures import open_image
from axvlm_ros.frames.pixels import Rgb, grey_to_rgb, to_8_bits
from axvlm_ros.frames.raw import bit_depth_of, payload

_DEPTH_HEADER_SIZE = 12
_VIDEO_HINT = ' Video must be H.264 or H.265, with start codes (Annex B).'


def decode_compressed(message: Any) -> Rgb:
    data, bit_depth = _file(message), bit_depth_of(message)
    with _open(message, without_end(data)) as image:
        # Pillow refuses a truncated JPEG, which OpenCV pads with grey.
        # Only OpenCV keeps 16-bit colour, but its older releases read no GIF.
        use_pillow = image.format in ('JPEG', 'MPO', 'GIF')
        pixels = _decode_with_pillow(image) if use_pillow else _decode_with_opencv(data)
        if pixels.ndim == 3:
            pixels = pixels[..., ::-1] if _is_swapped(message) else pixels
            return np.ascontiguousarray(to_8_bits(pixels, bit_depth))
        mosaic = _mosaic(message)
        return mosaic.to_rgb(pixels, bit_depth) if mosaic else grey_to_rgb(pixels, bit_depth)


def compressed_kind(message: Any) -> Kind:
    """Reads only the picture's header."""
    try:
        with _open(message, _file(message)) as image:
            grey = Image.getmodebase(image.mode) == 'L'
    except BadFrameError:
        return Kind.UNKNOWN
    return Kind.MONO if grey and not _mosaic(message) else Kind.COLOUR


def compressed_size(message: Any) -> tuple[int, int]:
    """Reads only the picture's header."""
    with _open(message, _file(message)) as image:
        return image.size


def compressed_has_16_bits(message: Any) -> bool:
    """Whether it has them, or had them before compression."""
    if source := source_encoding(message):
        return source.bits == 16
    with _open(message, _file(message)) as image:
        return image.mode.startswith('I')


def source_encoding(message: Any) -> Encoding | None:
    """The encoding before compression, if `overrule` or `format` names a known one."""
    return find_encoding(getattr(message, 'encoding', '')) or _labelled_encoding(message)


def _labelled_encoding(message: Any) -> Encoding | None:
    return find_encoding(message.format.partition(';')[0])


def _steps(message: Any) -> list[str]:
    """The words after the source, such as ['jpeg', 'compressed', 'bgr8']."""
    return str(message.format).lower().partition(';')[2].split()


def _mosaic(message: Any) -> Encoding | None:
    """The Bayer pattern of a grey picture, unless the transport has turned that into real grey."""
    source, labelled = source_encoding(message), _labelled_encoding(message)
    is_converted = labelled and labelled.is_bayer and _steps(message)[-1:] == ['mono8']
    return source if source and source.is_bayer and not is_converted else None


def _is_swapped(message: Any) -> bool:
    """Whether the file has blue for red.

    The transport converts by the label for JPEG and PNG. For TIFF it doesn't, and OpenCV then
    takes any pixels for BGR. Other publishers write true colours, whatever TARGET they name.
    """
    source, labelled = source_encoding(message), _labelled_encoding(message)
    if not source or source.channels < 3:
        return False
    if _steps(message) == ['tiff', 'compressed']:
        return not source.is_bgr
    return labelled is not None and labelled.channels >= 3 and labelled.is_bgr != source.is_bgr


def _file(message: Any) -> memoryview:
    """A thermal camera that is labelled 16UC1 may come as compressedDepth."""
    data = payload(message)
    has_header = 'compresseddepth' in message.format.lower() and bytes(data[:4]) != b'\x89PNG'
    return data[_DEPTH_HEADER_SIZE:] if has_header else data


def _open(message: Any, data: bytes | memoryview) -> AbstractContextManager[Image.Image]:
    name = f'The compressed frame (format {message.format!r}, {len(message.data)} bytes)'
    return open_image(io.BytesIO(data), name, _VIDEO_HINT)


def _decode_with_pillow(image: Image.Image) -> Any:
    return np.array(image if image.mode in ('L', 'RGB') else image.convert('RGB'))


def _decode_with_opencv(data: memoryview) -> Any:
    import cv2

    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None or pixels.dtype not in (np.uint8, np.uint16):
        raise ValueError('no 8-bit or 16-bit pixels could be read')
    return pixels if pixels.ndim == 2 else pixels[..., 2::-1]
