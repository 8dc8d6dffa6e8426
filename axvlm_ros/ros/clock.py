"""The time that frames age by, and watches and captions run on."""

from collections.abc import Callable
from time import monotonic

from rclpy.node import Node


class FrameClock:
    """The node's clock in seconds, which calls `on_jump` when it has gone back.

    Simulated time stands at zero until /clock arrives, and no frame would ever go stale on it:
    until then the steady clock stands in.
    """

    def __init__(self, node: Node, on_jump: Callable[[], None]) -> None:
        self.is_missing = False
        self._clock = node.get_clock()
        self._on_jump = on_jump
        self._last: float | None = None

    def now(self) -> float:
        nanoseconds = self._clock.now().nanoseconds
        missing = nanoseconds == 0
        now = monotonic() if missing else nanoseconds / 1e9
        jumped = self._last is not None and (now < self._last or missing != self.is_missing)
        self._last, self.is_missing = now, missing
        if jumped:
            self._on_jump()
        return now
