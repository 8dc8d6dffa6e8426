"""`camera.NAME.encoding` and `bit_depth`: what a user knows better than the driver's label."""

from types import SimpleNamespace
from typing import Any

from axvlm_ros.frames.encodings import ENCODINGS, find_encoding
from axvlm_ros.frames.video import is_video

_FIELDS = ('header', 'data', 'format', 'encoding', 'width', 'height', 'step', 'is_bigendian')


def overrule(message: Any, encoding: str, bit_depth: int) -> Any:
    """A stand-in that shares the message's data, and is decoded as these values say.

    A CompressedImage keeps its `format` and gains an `encoding`: the one before compression.
    """
    if not (encoding or bit_depth) or is_video(message):
        return message
    fields = {name: getattr(message, name) for name in _FIELDS if hasattr(message, name)}
    if encoding:
        fields['encoding'] = encoding
    return SimpleNamespace(**fields, bit_depth=bit_depth)


def check_overrides(encoding: str, bit_depth: int) -> str:
    """Why the values are wrong; else ''."""
    found = find_encoding(encoding)
    if encoding and not found:
        return f'encoding must be empty or one of {", ".join(ENCODINGS)}, not {encoding!r:.80}.'
    if bit_depth and not 8 <= bit_depth <= 16:
        return f'bit_depth must be 8 to 16, or 0 to guess it, not {bit_depth}.'
    if found and bit_depth > found.bits:
        return f'bit_depth is {bit_depth}, but {encoding} has {found.bits} bits. Set it to 0.'
    return ''
