"""Decoding and inspecting camera messages, from rclpy or from rosbags."""

from typing import Any

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.bridge import decode_with_bridge
from axvlm_ros.frames.compressed import compressed_kind, decode_compressed, source_encoding
from axvlm_ros.frames.encodings import Kind, find_encoding, is_depth
from axvlm_ros.frames.pixels import Rgb, check_size
from axvlm_ros.frames.raw import decode_raw, row_stride


def decode(message: Any) -> Rgb:
    """An Image or CompressedImage -> a new RGB array [height, width, 3]."""
    label = _encoding_label(message)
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
