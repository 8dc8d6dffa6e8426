"""The results of ended goals, kept for their clients to fetch."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

LIFETIME = 300.0  # Seconds from a goal's end.
MAX_BYTES = 32 * 2**20
_OVERHEAD = 400  # Bytes that Python needs to hold one result.


@dataclass(frozen=True, slots=True)
class Result:
    ended: float
    goal_status: int
    answer: bytes
    """Serialised, which is ten times smaller than a message, and of known size."""


class Results:
    """Keeps each for `LIFETIME`. Beyond `MAX_BYTES`, the oldest go sooner."""

    def __init__(self, clock: Callable[[], float] = monotonic) -> None:
        self._clock = clock
        self._by_goal: OrderedDict[bytes, Result] = OrderedDict()
        self._bytes = 0

    def add(self, goal_id: bytes, goal_status: int, answer: bytes) -> None:
        self._discard(goal_id)
        self._by_goal[goal_id] = Result(self._clock(), goal_status, answer)
        self._bytes += len(answer) + _OVERHEAD
        self._expire()

    def get(self, goal_id: bytes) -> Result | None:
        self._expire()
        return self._by_goal.get(goal_id)

    def _expire(self) -> None:
        while self._by_goal:
            goal_id, oldest = next(iter(self._by_goal.items()))
            if self._bytes <= MAX_BYTES and self._clock() - oldest.ended <= LIFETIME:
                return
            self._discard(goal_id)

    def _discard(self, goal_id: bytes) -> None:
        if result := self._by_goal.pop(goal_id, None):
            self._bytes -= len(result.answer) + _OVERHEAD
