"""A ring buffer of a camera's recent messages, kept undecoded."""

from collections import deque
from typing import Any, NamedTuple

from axvlm_ros.frames.raw import stamp_of
from axvlm_ros.frames.video import held_bytes, own_bytes

_MAX_SPACED = 16  # As many as one request may ask for.
_JITTER = 0.01  # Seconds. A frame that comes this much early still counts as spaced.


class Frame(NamedTuple):
    message: Any
    arrived: float
    """Seconds on the node's clock. Header stamps are too often wrong to measure age by."""
    delay: float = 0.0
    """Seconds that it is known to have been on its way."""

    @property
    def time(self) -> float:
        """When it was new, on the node's clock."""
        return self.arrived - self.delay


class History:
    """The newest frames that fit in `max_bytes`, and always the newest one.

    With a `spacing` in seconds, the frames that are that far apart are the last to be dropped.
    So even a few large frames span real time.
    """

    def __init__(self, max_bytes: int, spacing: float = 0.0) -> None:
        self._max_bytes = max_bytes
        self._spacing = spacing
        self._spaced: deque[Frame] = deque(maxlen=_MAX_SPACED)  # Older than the consecutive ones.
        self._consecutive: deque[Frame] = deque()
        self._consecutive_bytes = 0

    def __len__(self) -> int:
        return len(self._spaced) + len(self._consecutive)

    @property
    def newest(self) -> Frame | None:
        return self._consecutive[-1] if self._consecutive else None

    def add(self, frame: Frame) -> None:
        self._consecutive.append(frame)
        self._consecutive_bytes += own_bytes(frame.message)
        while self._is_too_large() and len(self._consecutive) > 1:
            oldest = self._consecutive.popleft()
            self._consecutive_bytes -= own_bytes(oldest.message)
            if self._spacing and (not self._spaced or self._are_apart(self._spaced[-1], oldest)):
                self._spaced.append(oldest)
        while self._spaced and self._is_too_large():
            self._spaced.popleft()

    def clear(self) -> None:
        self._spaced.clear()
        self._consecutive.clear()
        self._consecutive_bytes = 0

    def set_spacing(self, spacing: float) -> None:
        if spacing != self._spacing:
            self._spaced.clear()
        self._spacing = spacing

    def since(self, arrived: float) -> list[Frame]:
        """The frames that arrived then or later, oldest first."""
        return [frame for frame in (*self._spaced, *self._consecutive) if frame.arrived >= arrived]

    def recent(self, count: int, stamp: int = 0) -> list[Frame]:
        """Up to `count` frames, oldest first, and at least `spacing` apart.

        The last is the newest, or with a `stamp` in nanoseconds, the one whose header is nearest.
        """
        frames = [*self._spaced, *self._consecutive][::-1]
        if stamp and frames:
            gaps = [abs(stamp_of(frame.message) - stamp) for frame in frames]
            del frames[: gaps.index(min(gaps))]
        picked = frames[:1]
        for frame in frames[1:]:
            if len(picked) == count:
                break
            if not self._spacing or self._are_apart(frame, picked[-1]):
                picked.append(frame)
        return picked[::-1]

    def _are_apart(self, earlier: Frame, later: Frame) -> bool:
        return later.time - earlier.time >= self._spacing - _JITTER

    def _is_too_large(self) -> bool:
        spaced = held_bytes([frame.message for frame in self._spaced]) if self._spaced else 0
        return self._consecutive_bytes + spaced > self._max_bytes
