"""A client's subscription to a watch: it pairs the two topics into readings again."""

import math
from time import monotonic
from typing import Any

from std_msgs.msg import Bool, Float32

from axvlm_ros.dispatch.health import Health, Level
from axvlm_ros.dispatch.watch import Reading
from axvlm_ros.ros.qos import LATCHED

_PAIRING = 0.05  # Seconds. The state is sent first, but DDS keeps no order between topics.


class WatchFeed:
    def __init__(self, node: Any, topic: str) -> None:
        self._node = node
        self._state: bool | None = None
        self._has_new_state = False
        self._probability = math.nan
        self._due = math.inf
        self._subscriptions = [
            node.create_subscription(Bool, topic, self._on_state, LATCHED),
            node.create_subscription(Float32, f'{topic}/probability', self._on_number, LATCHED),
        ]

    def take(self, health: Health | None) -> Reading | None:
        """The reading that has come since the last call, if any. `health` is the watch's."""
        is_nan = math.isnan(self._probability)
        if monotonic() < self._due or (self._state is None and not is_nan):
            return None
        has_new_state, self._has_new_state, self._due = self._has_new_state, False, math.inf
        if not is_nan:
            return Reading(self._state, self._probability)
        if not health or health.level is Level.OK:  # The report is up to a second behind.
            return Reading(None)
        # From a server that gives no probabilities, a state comes with each NaN, and a warning.
        has_state = has_new_state and health.level is Level.WARN
        return Reading(self._state if has_state else None, problem=health.message)

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_state(self, message: Any) -> None:
        self._state, self._has_new_state = message.data, True

    def _on_number(self, message: Any) -> None:
        self._probability = message.data
        self._due = min(self._due, monotonic() + _PAIRING)
