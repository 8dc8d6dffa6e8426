"""Decoding and inspecting camera messages, from rclpy or from rosbags."""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.bridge import decode_with_bridge
from axvlm_ros.frames.compressed import (
    compressed_has_16_bits,
    compressed_kind,
    compressed_size,
    decode_compressed,
    source_encoding,
)
from axvlm_ros.frames.embedded import embedded_picture, refuse_embedded_video
from axvlm_ros.frames.encodings import Kind, find_encoding, is_depth
from axvlm_ros.frames.pixels import (
    MAX_PIXELS,
    MAX_TOTAL_PIXELS,
    Rgb,
    check_size,
    check_total_pixels,
)
from axvlm_ros.frames.planar import decode_planar, luma_stride
from axvlm_ros.frames.raw import decode_raw, payload, row_stride, stamp_of
from axvlm_ros.frames.video import is_video, lone_frame
from axvlm_ros.frames.zstd import ZstdImage, is_zstd


def decode(message: Any) -> Rgb:
    """An Image or CompressedImage -> a new RGB array [height, width, 3]."""
    _check_type(message)
    if is_video(message):
        return lone_frame(message).decode()
    message = unwrap(message)
    if is_depth(label := _label(message)):
        raise _depth_error(label)
    if isinstance(message, ZstdImage):
        message = embedded_picture(message) or message
    if _is_compressed(message):
        return decode_compressed(message)
    check_size(message.width, message.height)
    refuse_embedded_video(message)
    if not (encoding := find_encoding(label)):
        return decode_with_bridge(message)
    if encoding.chroma:
        return decode_planar(message, encoding.chroma)
    return decode_raw(message, encoding)


def kind_of(message: Any) -> Kind:
    """Colour, mono or depth, found without decoding the pixels."""
    _check_type(message)
    if is_video(message):
        return Kind.COLOUR
    try:
        message = unwrap(message)
    except BadFrameError:
        return Kind.UNKNOWN
    if is_depth(_label(message)):
        return Kind.DEPTH
    if _is_compressed(message):
        return compressed_kind(message)
    encoding = find_encoding(message.encoding)
    return encoding.kind if encoding else Kind.UNKNOWN


def caveat(message: Any) -> str:
    """A warning about a message that decodes despite a driver's fault; else ''."""
    _check_type(message)
    if _is_compressed(message):
        source = source_encoding(message)
        if source and source.kind is Kind.COLOUR and kind_of(message) is Kind.MONO:
            return (
                f'The driver discarded colour when it compressed this camera ({message.format!r}).'
                ' Use the raw topic, or set the driver to rgb8.'
            )
        return ''
    if not (encoding := find_encoding(message.encoding)):
        return ''
    if embedded_picture(message):
        return f'The driver says {message.encoding}, but its frames are compressed pictures.'
    try:
        chroma = encoding.chroma
        step = luma_stride(message, chroma) if chroma else row_stride(message, encoding)
    except BadFrameError:
        return ''
    if step == message.step:
        return ''
    return f'The driver says step {message.step}, but its rows are {step} bytes long.'


def unwrap(message: Any) -> Any:
    """What a message really holds: the Image in the zstd transport, or the JPEG in an Image."""
    if not _is_compressed(message):
        return embedded_picture(message) or message
    return ZstdImage(message) if is_zstd(message.format) else message


def check_total_size(messages: Sequence[Any]) -> None:
    """Refuse the pictures of one request if they are too large together, without decoding them."""
    if len(messages) * MAX_PIXELS > MAX_TOTAL_PIXELS:
        check_total_pixels(sum(width * height for width, height in map(size_of, messages)))


def size_of(message: Any) -> tuple[int, int]:
    """Its width and height, found without decoding the pixels."""
    if is_video(message):
        return lone_frame(message).size
    if _is_compressed(message := unwrap(message)):
        return compressed_size(message)
    return int(message.width), int(message.height)


def has_16_bits(message: Any) -> bool:
    """Whether a message that decodes has 16-bit values, which decoding stretches."""
    if is_video(message):
        return False
    if _is_compressed(message := unwrap(message)):
        return compressed_has_16_bits(message)
    encoding = find_encoding(message.encoding)
    return encoding is not None and encoding.bits == 16


def is_repeat(message: Any, earlier: Any) -> bool:
    """Whether two messages have the same stamp and bytes."""
    if stamp_of(message) != stamp_of(earlier):
        return False
    new, old = (np.frombuffer(payload(each), np.uint8) for each in (message, earlier))
    # A sample tells most frames apart, so a live camera that sets no stamps costs little.
    return np.array_equal(new[::4099], old[::4099]) and np.array_equal(new, old)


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


def _label(message: Any) -> str:
    """An Image's `encoding`, or a CompressedImage's `format` unless that is overruled."""
    return getattr(message, 'encoding', '') or getattr(message, 'format', '')


def _check_type(message: Any) -> None:
    is_image = isinstance(getattr(message, 'encoding', None), str)
    if not (is_image or _is_compressed(message)) or not hasattr(message, 'data'):
        raise BadFrameError(
            f'Expected a sensor_msgs Image or CompressedImage, not {type(message).__name__}.'
        )


def _depth_error(label: str) -> BadFrameError:
    text = (
        f'This is a depth image ({label!r}), which a vision-language model cannot read. '
        'Use a colour or mono topic.'
    )
    if label.strip().startswith('16'):
        text += ' If it is a thermal or mono camera, set camera.NAME.encoding to mono16.'
    return BadFrameError(text)
