"""Telling from a video's header stamps that many packets are missing.

A loss of a whole key-frame period, or of 16 packets of H.264, leaves the codec's counters in step.
"""

from collections import deque

WINDOW = 8
_MIN_STEPS = 3
_HOLE = 4.5  # Times the longest recent step. B-frames and jitter make steps uneven.


class HoleDetector:
    def __init__(self) -> None:
        self._latest = 0
        self._steps: deque[int] = deque(maxlen=WINDOW)

    def follows_hole(self, stamp: int, is_key: bool) -> bool:
        """Takes each packet's stamp in turn. A camera that merely paused looks the same."""
        step = stamp - self._latest
        is_hole = len(self._steps) >= _MIN_STEPS and step > _HOLE * max(self._steps)
        if step > 0 and self._latest:
            self._steps.append(step)
        if step > 0 or is_key:  # Stamps may start again, but only B-frames go back in a group.
            self._latest = stamp
        return is_hole
