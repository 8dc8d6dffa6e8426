"""The decoders that stay open, of all video files. Each holds many pictures, so few may."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from axvlm_ros.dispatch.heap import trim_heap
from axvlm_ros.frames.video_decoder import MAX_PICTURE_BYTES

if TYPE_CHECKING:
    from axvlm_ros.replay.media.video_pass import Pass

_MAX_PASSES = 4

passes: list[Pass] = []
"""The least recently used first."""


def picture_bytes(context: Any) -> int:
    """Of one picture that this decoder gives; 0 while it doesn't know."""
    bits = context.format.padded_bits_per_pixel if context.format else 0
    return int(context.width * context.height * bits // 8)


def make_room(size: int, asker: Pass | None = None) -> None:
    """For a decoder of pictures of `size` bytes. One of 8K leaves room for no other."""
    others = [each for each in passes if each is not asker]
    while others and (
        len(others) >= _MAX_PASSES
        or size + sum(each.picture_bytes for each in others) > MAX_PICTURE_BYTES
    ):
        passes.remove(oldest := others.pop(0))
        oldest.close()


def return_freed_memory() -> None:
    """Beside a decoder of large pictures, the pages that glibc keeps would pass 2 GB."""
    if any(each.picture_bytes > MAX_PICTURE_BYTES / _MAX_PASSES for each in passes):
        trim_heap()
