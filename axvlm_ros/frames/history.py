"""A ring buffer of a camera's recent messages, kept undecoded."""

from collections import deque
from typing import Any, NamedTuple

_OVERHEAD_BYTES = 2048  # A message's Python objects. Counting them bounds tiny frames too.


class Frame(NamedTuple):
    message: Any
    arrived: float
    """Seconds on the node's clock. Header stamps are too often wrong to measure age by."""


class History:
    """The newest frames that fit in `max_bytes`, and always the newest one."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._frames: deque[Frame] = deque()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def newest(self) -> Frame | None:
        return self._frames[-1] if self._frames else None

    def add(self, frame: Frame) -> None:
        self._frames.append(frame)
        self._bytes += _size(frame)
        while self._bytes > self._max_bytes and len(self._frames) > 1:
            self._bytes -= _size(self._frames.popleft())

    def clear(self) -> None:
        self._frames.clear()
        self._bytes = 0

    def recent(self, count: int, stamp: int = 0) -> list[Frame]:
        """Up to `count` frames, oldest first.

        The last is the newest, or with a `stamp` in nanoseconds, the one whose header is nearest.
        """
        frames = list(self._frames)
        if stamp and frames:
            last = min(reversed(range(len(frames))), key=lambda i: abs(_stamp(frames[i]) - stamp))
            del frames[last + 1 :]
        return frames[-count:]


def _size(frame: Frame) -> int:
    return len(frame.message.data) + _OVERHEAD_BYTES


def _stamp(frame: Frame) -> int:
    stamp = frame.message.header.stamp
    return int(stamp.sec * 10**9 + stamp.nanosec)
