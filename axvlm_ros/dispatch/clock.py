"""The two clocks that the runtime is given."""

from collections.abc import Callable


class Clock:
    """Robot time and steady time, both in seconds.

    Frames age, and watches and captions run, on robot time, which may pause or jump back when it
    is simulated. Deadlines run on steady time, which does neither.

    `robot_time` returns None while simulated time has not started. Steady time stands in until
    then, or no frame would ever go stale.
    """

    def __init__(self, robot_time: Callable[[], float | None], steady: Callable[[], float]) -> None:
        self.steady = steady
        self._robot_time = robot_time
        self.now, self.is_missing = self._read()

    def update(self) -> bool:
        """Set `now` to the robot time. Return whether it has jumped back, started or stopped."""
        before, was_missing = self.now, self.is_missing
        self.now, self.is_missing = self._read()
        return self.now < before or self.is_missing != was_missing

    def has_reached(self, time: float) -> bool:
        """Whether robot time is at `time` or later, allowing for rounding in a sum of seconds."""
        return self.now >= time - 1e-6

    def _read(self) -> tuple[float, bool]:
        now = self._robot_time()
        return (self.steady(), True) if now is None else (now, False)
