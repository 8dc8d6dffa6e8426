"""sensor_msgs/Image of one plane -> RGB."""

from typing import Any

import numpy as np

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import Encoding
from axvlm_ros.frames.pixels import Rgb


def decode_raw(message: Any, encoding: Encoding) -> Rgb:
    width, height = message.width, message.height
    if encoding.is_packed_yuv and width % 2:
        raise odd_size_error(message)
    size = encoding.bits // 8
    dtype = np.dtype(f'{">" if message.is_bigendian else "<"}u{size}')
    pixels = np.ndarray(
        (height, width, encoding.channels),
        dtype,
        buffer=payload(message),
        strides=(row_stride(message, encoding), encoding.channels * size, size),
    ).astype(dtype.newbyteorder('='), copy=False)
    return encoding.to_rgb(
        pixels[..., 0] if encoding.channels == 1 else pixels, bit_depth_of(message)
    )


def row_stride(message: Any, encoding: Encoding) -> int:
    """Bytes from one row to the next: `step`, unless the data's length proves it wrong."""
    rows, length = int(message.height), len(message.data)
    row_bytes = int(message.width) * encoding.channels * encoding.bits // 8
    step = int(message.step)
    if length == rows * row_bytes:
        return row_bytes
    # The last row may lack its padding, and V4L2 rounds a whole buffer up a little.
    if step >= row_bytes and (rows - 1) * step + row_bytes <= length <= rows * step * 9 // 8:
        return step
    raise BadFrameError(
        f'A {message.width}x{message.height} {message.encoding} frame with step {step} needs '
        f'{rows * max(step, row_bytes)} bytes in rows of at least {row_bytes}, '
        f'but it holds {length}. Check the camera driver.'
    )


def stamp_of(message: Any) -> int:
    """Its header's stamp, in nanoseconds."""
    stamp = message.header.stamp
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def payload(message: Any) -> memoryview:
    """The message's data, uncopied: rclpy has an array.array, rosbags a numpy array."""
    data = message.data
    return memoryview(bytes(data) if isinstance(data, list) else data)


def bit_depth_of(message: Any) -> int:
    """What `overrule` gave it; else 0."""
    return getattr(message, 'bit_depth', 0)


def odd_size_error(message: Any) -> BadFrameError:
    return BadFrameError(
        f'A {message.encoding} frame cannot be {message.width}x{message.height}: its pixels come '
        'in pairs. Check the camera driver.'
    )
