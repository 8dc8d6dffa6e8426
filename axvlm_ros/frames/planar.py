"""sensor_msgs/Image of planar YUV -> RGB.

No field says where the chroma starts. Hardware pads each plane, as 1,080 rows to 1,088, or only
the buffer's end, and both can give the same length. So where bytes are spare, the picture decides.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import Chroma
from axvlm_ros.frames.pixels import Rgb
from axvlm_ros.frames.plane_fit import best_fit
from axvlm_ros.frames.raw import odd_size_error, payload

_ROW_ALIGNMENTS = (8, 16, 32, 64, 128)
_PAGE = 4096
# BT.601 with luma from 16 to 235, as OpenCV converts the other YUV encodings.
_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.391, -0.813], [1.164, 2.018, 0]])
_ZERO = np.array([16, 128, 128])


def decode_planar(message: Any, chroma: Chroma) -> Rgb:
    stride = luma_stride(message, chroma)
    shape = message.height, message.width
    luma: NDArray[np.uint8] = np.ndarray(shape, np.uint8, payload(message), strides=(stride, 1))
    candidates = _chroma_candidates(message, chroma, stride)
    if (samples := best_fit(luma, candidates)) is None:
        raise BadFrameError(
            f'A {message.width}x{message.height} {message.encoding} frame with step {stride} needs '
            f'{_size(chroma, stride, message.height)} bytes, but it holds {len(message.data)}, and '
            'the picture does not show where the padding is. Set the driver to rgb8 or yuyv, or '
            'to a height that is a multiple of 64.'
        )
    return _to_rgb(luma, samples if chroma.order == 'uv' else samples[..., ::-1], chroma)


def luma_stride(message: Any, chroma: Chroma) -> int:
    """Bytes from one row to the next: `step`, unless the data's length proves it wrong."""
    if message.width % chroma.across or message.height % chroma.down:
        raise odd_size_error(message)
    width, height, step = int(message.width), int(message.height), int(message.step)
    length = len(message.data)
    if length == _size(chroma, width, height):
        return width
    if step >= width > 0 and height > 0 and _chroma_candidates(message, chroma, step):
        rows = max(rows for rows in _padded_heights(height) if step * rows < length)
        if length <= _size(chroma, step, rows) * 9 // 8:  # V4L2 rounds a buffer up a little.
            return step
    raise BadFrameError(
        f'A {width}x{height} {message.encoding} frame with step {step} needs '
        f'{_size(chroma, max(step, width), height)} bytes in rows of at least {width}, '
        f'but it holds {length}. Check the camera driver.'
    )


def _size(chroma: Chroma, stride: int, rows: int) -> int:
    return stride * rows + 2 * stride * rows // (chroma.across * chroma.down)


def _padded_heights(height: int) -> set[int]:
    aligned = {_round_up(height, alignment) for alignment in _ROW_ALIGNMENTS}
    return {height} | {rows for rows in aligned if rows < height * 3 // 2}


def _chroma_candidates(message: Any, chroma: Chroma, stride: int) -> list[NDArray[np.uint8]]:
    """Views [rows, columns, 2] of the samples, in each layout that the data is long enough for."""
    height, length = int(message.height), len(message.data)
    rows, columns = height // chroma.down, int(message.width) // chroma.across
    pitch = 2 * stride // (chroma.across * chroma.planes)
    heights = _padded_heights(height)
    exact, rest = divmod(2 * length, _size(chroma, stride, 2))
    if not rest and height < exact <= height * 9 // 8:
        heights.add(exact)
    # Each is the luma plane's size, a chroma plane's size, and a chroma row's.
    layouts = {(stride * padded, pitch * (padded // chroma.down), pitch) for padded in heights}
    layouts.add((_round_up(stride * height, _PAGE), _round_up(pitch * rows, _PAGE), pitch))
    if chroma.planes == 2:  # GStreamer and Android align these rows by themselves.
        pitches = (_round_up(pitch, alignment) for alignment in (4, 16))
        layouts |= {(stride * height, each * rows, each) for each in pitches}
    views = {
        (start, (each, 2, 1) if chroma.planes == 1 else (each, 1, size))
        for start, size, each in layouts
    }
    return [
        np.ndarray((rows, columns, 2), np.uint8, payload(message), start, strides)
        for start, strides in sorted(views)
        if start + (rows - 1) * strides[0] + (columns - 1) * strides[1] + strides[2] < length
    ]


def _round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def _to_rgb(luma: NDArray[Any], samples: NDArray[Any], chroma: Chroma) -> Rgb:
    import cv2

    rgb: Any
    if chroma.down == 2:
        uv = np.dstack([samples[..., 0], samples[..., 1]]).reshape(len(samples), -1)
        rgb = cv2.cvtColor(np.vstack([luma, uv]), cv2.COLOR_YUV2RGB_NV12)
    else:
        yuv = np.dstack([luma, samples.repeat(chroma.across, axis=1)])
        rgb = cv2.transform(yuv, np.column_stack([_TO_RGB, -_TO_RGB @ _ZERO]))
    return np.ascontiguousarray(rgb)
