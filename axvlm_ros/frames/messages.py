"""Decoding and inspecting camera messages, from rclpy or from rosbags."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.bridge import decode_with_bridge
from axvlm_ros.frames.compressed import (
    compressed_kind,
    compressed_size,
    decode_compressed,
    source_encoding,
)
from axvlm_ros.frames.encodings import Kind, find_encoding, is_depth
from axvlm_ros.frames.pixels import (
    MAX_PIXELS,
    MAX_TOTAL_PIXELS,
    Rgb,
    check_size,
    check_total_pixels,
)
from axvlm_ros.frames.raw import decode_raw, payload, row_stride
from axvlm_ros.frames.video import is_video, lone_frame


def decode(message: Any) -> Rgb:
    """An Image or CompressedImage -> a new RGB array [height, width, 3]."""
    label = _encoding_label(message)
    if is_video(message):
        return lone_frame(message).decode()
    if is_depth(label):
        raise BadFrameError(
            f'This is a depth image ({label!r}), which a vision-language model cannot read. '
            'Use a colour or mono topic.'
        )
    if _is_compressed(message):
        return decode_compressed(message)
    check_size(message.width, message.height)
    encoding = find_encoding(label)
    return decode_raw(message, encoding) if encoding else decode_with_bridge(message)


def kind_of(message: Any) -> Kind:
    """Colour, mono or depth, found without decoding the pixels."""
    if is_depth(_encoding_label(message)):
        return Kind.DEPTH
    if is_video(message):
        return Kind.COLOUR
    if _is_compressed(message):
        return compressed_kind(message)
    encoding = find_encoding(message.encoding)
    return encoding.kind if encoding else Kind.UNKNOWN


def caveat(message: Any) -> str:
    """A warning about a message that decodes despite a driver's fault; else ''."""
    if _is_compressed(message):
        source = source_encoding(message)
        if source and source.kind is Kind.COLOUR and kind_of(message) is Kind.MONO:
            return (
                f'The driver discarded colour when it compressed this camera ({message.format!r}).'
                ' Use the raw topic, or set the driver to rgb8.'
            )
        return ''
    encoding = find_encoding(_encoding_label(message))
    try:
        step = row_stride(message, encoding) if encoding else message.step
    except BadFrameError:
        return ''
    if step == message.step:
        return ''
    return f'The driver says step {message.step}, but its rows are {step} bytes long.'


def check_total_size(messages: Sequence[Any]) -> None:
    """Refuse the pictures of one request if they are too large together, without decoding them."""
    if len(messages) * MAX_PIXELS > MAX_TOTAL_PIXELS:
        check_total_pixels(sum(width * height for width, height in map(size_of, messages)))


def size_of(message: Any) -> tuple[int, int]:
    """Its width and height, found without decoding the pixels."""
    if is_video(message):
        return lone_frame(message).size
    if _is_compressed(message):
        return compressed_size(message)
    return int(message.width), int(message.height)


def is_mono16(message: Any) -> bool:
    """Whether it has one 16-bit channel, which decoding stretches by the bits that it uses."""
    compressed = _is_compressed(message)
    encoding = source_encoding(message) if compressed else find_encoding(message.encoding)
    return encoding is not None and (encoding.bits, encoding.channels) == (16, 1)


def is_repeat(message: Any, earlier: Any) -> bool:
    """Whether two messages have the same stamp and bytes."""
    if stamp_of(message) != stamp_of(earlier):
        return False
    new, old = (np.frombuffer(payload(each), np.uint8) for each in (message, earlier))
    # A sample tells most frames apart, so a live camera that sets no stamps costs little.
    return np.array_equal(new[::4099], old[::4099]) and np.array_equal(new, old)


def stamp_of(message: Any) -> int:
    """Its header's stamp, in nanoseconds."""
    stamp = message.header.stamp
    return int(stamp.sec) * 10**9 + int(stamp.nanosec)


def make_header(sec: int = 0, nanosec: int = 0, frame_id: str = '') -> Any:
    return SimpleNamespace(stamp=SimpleNamespace(sec=sec, nanosec=nanosec), frame_id=frame_id)


def image_message(picture: Rgb, header: Any = None) -> Any:
    """A stand-in for the rgb8 Image that holds these pixels."""
    height, width = picture.shape[:2]
    layout = {'height': height, 'width': width, 'step': 3 * width, 'is_bigendian': 0}
    header = header or make_header()
    return SimpleNamespace(header=header, encoding='rgb8', data=picture.ravel(), **layout)


def _is_compressed(message: Any) -> bool:
    return isinstance(getattr(message, 'format', None), str)


def _encoding_label(message: Any) -> str:
    """An Image's `encoding`, or a CompressedImage's `format`."""
    label = getattr(message, 'format' if _is_compressed(message) else 'encoding', None)
    if not isinstance(label, str) or not hasattr(message, 'data'):
        raise BadFrameError(
            f'Expected a sensor_msgs Image or CompressedImage, not {type(message).__name__}.'
        )
    return label
