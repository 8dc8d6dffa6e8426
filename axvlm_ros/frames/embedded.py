"""Compressed bytes in a sensor_msgs/Image, which would decode to noise.

usb_cam's `raw_mjpeg` publishes JPEGs under a label such as yuv422, padded to that label's size.
"""

import io
import re
from types import SimpleNamespace
from typing import Any

import numpy as np

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import is_depth
from axvlm_ros.frames.jpeg import is_jpeg
from axvlm_ros.frames.pictures import open_image
from axvlm_ros.frames.raw import bit_depth_of, payload

# Each is too long for pixels to match by chance.
_SIGNATURES = re.compile(
    rb'(?P<png>\x89PNG\r\n\x1a\n|.{8}\0\0\0\rIHDR)|(?P<webp>RIFF.{4}WEBP)|(?P<gif>GIF8[79]a)'
    rb'|(?P<bmp>BM.{4}\0{4}.{4}[\x28\x6c\x7c]\0{3})',
    re.DOTALL,
)
_TIFF = (b'II*\0', b'MM\0*')
_PNG_BITS = slice(24, 25)

# A start code, and a unit that can begin a frame: first those of H.264, then those of H.265.
_VIDEO = re.compile(
    rb'\0{2,3}\x01([\x01\x21\x41\x61\x25\x45\x65\x06\x27\x47\x67\x28\x48\x68\x09]'
    rb'|[\x00\x02\x04\x08\x10\x12\x26\x2a\x40\x42\x44\x46\x4e][\x01-\x07])'
)
_NEVER_IN_VIDEO = re.compile(rb'\0\0(\x02|\0[^\0\x01])')
_MIN_ROUGHNESS = 40  # The mean difference between bytes: 85 if they are random, 10 in a photo.


def embedded_picture(message: Any) -> Any:
    """A stand-in for a CompressedImage, if an Image holds a picture file; else None."""
    data = payload(message)
    if not (codec := _codec(data)):
        return None
    can_be_depth = codec == 'tiff' or (codec == 'png' and bytes(data[_PNG_BITS]) != b'\x08')
    source = '' if is_depth(message.encoding) and not can_be_depth else f'{message.encoding}; '
    label = f'{source}{codec} in an Image'
    return SimpleNamespace(format=label, data=message.data, bit_depth=bit_depth_of(message))


def refuse_embedded_video(message: Any) -> None:
    """Dark pixels may begin with a start code too, but they are smooth, and fill the buffer."""
    data = payload(message)
    if not _VIDEO.match(data):
        return
    head = bytes(data[: 2**16])
    body = head.rstrip(b'\0')
    if _NEVER_IN_VIDEO.search(body):
        return
    is_short = len(data) < message.width * message.height or len(body) < len(head) - 16
    if is_short or _roughness(body) > _MIN_ROUGHNESS:
        raise BadFrameError(
            f'This {message.encoding!r} Image holds H.264 or H.265 video, not pixels. Publish it '
            "as a CompressedImage with the format 'h264' or 'h265', or set the driver to rgb8."
        )


def _codec(data: memoryview) -> str:
    if is_jpeg(data):
        return 'jpeg'
    if found := _SIGNATURES.match(data):
        return str(found.lastgroup)
    if data[:4] not in _TIFF:
        return ''
    try:
        with open_image(io.BytesIO(data), ''):
            return 'tiff'
    except BadFrameError:  # Four bytes can be pixels.
        return ''


def _roughness(body: bytes) -> float:
    """Between the bytes that are one pixel apart, whatever a pixel's size."""
    values = np.frombuffer(body, np.uint8).astype(np.int16)
    lags = range(1, min(9, len(values)))
    return min(float(np.abs(values[lag:] - values[:-lag]).mean()) for lag in lags)
