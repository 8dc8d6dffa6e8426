"""How long a frame was on its way. Three witnesses can tell, and each misses some delays.

All times are in seconds.
"""

import math
from collections import deque
from itertools import pairwise

from axvlm_ros.dispatch.runtime import TICK

_MAX_DRIFT = 0.001  # Between two clocks, in seconds a second; five times a bad crystal's.
_SAME_CLOCK = 1.0  # Clocks agree when they are this near.
_OTHER_CLOCK = 60.0  # A stamp that goes back this far is on another clock, not out of order.
_MAX_REPEAT = 1.0  # A relay may repeat a stamp for so long; after that it is a constant.
_REMEMBERED_STAMPS = 100


class _ExtraDelay:
    """One-way delay beyond that of the quickest message, which stands for the clocks' offset."""

    def __init__(self) -> None:
        self._offset = math.inf
        self._last_arrival = 0.0

    def measure(self, sent: float, arrival: float) -> float:
        drifted = self._offset + _MAX_DRIFT * (arrival - self._last_arrival)
        self._offset, self._last_arrival = min(drifted, arrival - sent), arrival
        return arrival - sent - self._offset


class DdsDelay:
    """From the time at which DDS sent the frame, on the system clock of the publisher's host."""

    def __init__(self, is_same_host: bool) -> None:
        self._is_same_host = is_same_host
        self._delay = _ExtraDelay()
        self._last_sent = 0.0

    def measure(self, sent: float, system_time: float, steady_time: float) -> float:
        if self._is_same_host:
            return max(system_time - sent, 0.0)
        if sent < self._last_sent:  # That host's clock was set back.
            self._delay = _ExtraDelay()
        self._last_sent = sent
        return self._delay.measure(sent, steady_time)


class HeaderDelay:
    """From header stamps, once they have agreed with robot time. It sees delay before DDS too.

    Stamps on another clock show nothing, as a bag that is paused looks just like a late camera.
    """

    def __init__(self) -> None:
        self._delay: _ExtraDelay | None = None
        self._first_stamps: set[float] = set()
        self._last_stamp = self._last_stamp_arrived = 0.0
        self._last_lead = math.inf

    def measure(self, stamp: float, robot_time: float, steady_time: float) -> float:
        if self._is_new_clock(stamp, robot_time, steady_time):
            self._delay = None
        if stamp != self._last_stamp:
            self._last_stamp, self._last_stamp_arrived = stamp, robot_time
        if not self._delay and abs(robot_time - stamp) <= _SAME_CLOCK:
            self._delay, self._first_stamps = _ExtraDelay(), set()
        if not self._delay or robot_time - self._last_stamp_arrived > _MAX_REPEAT:
            return 0.0
        if len(self._first_stamps) < _REMEMBERED_STAMPS:
            self._first_stamps.add(stamp)
        return min(self._delay.measure(stamp, robot_time), max(robot_time - stamp, 0.0))

    def _is_new_clock(self, stamp: float, robot_time: float, steady_time: float) -> bool:
        lead = robot_time - steady_time  # It leaps when robot time is set forward.
        was_set_forward, self._last_lead = lead > self._last_lead + _SAME_CLOCK, lead
        has_looped = stamp != self._last_stamp and stamp in self._first_stamps
        is_far = not self._last_stamp - _OTHER_CLOCK <= stamp <= robot_time + _SAME_CLOCK
        return was_set_forward or has_looped or is_far


class StallDelay:
    """From the node's own ticks: a frame that is taken just after a stall may have waited it out.

    It stands in for `DdsDelay` where rclpy does not say when a message was sent, as on Humble.
    """

    def __init__(self, steady_time: float) -> None:
        # DDS may hand over its backlog only after a heartbeat, which Fast DDS sends every 3 s.
        self._ticks = deque([steady_time], maxlen=round(3.5 / TICK))

    def tick(self, steady_time: float) -> None:
        self._ticks.append(steady_time)

    def measure(self, steady_time: float) -> float:
        gaps = (later - earlier for earlier, later in pairwise([*self._ticks, steady_time]))
        return max(max(gaps) - TICK, 0.0)
