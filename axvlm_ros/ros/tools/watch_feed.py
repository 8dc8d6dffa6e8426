"""A client's subscription to a watch: it pairs the two topics into readings again."""

import math
from time import monotonic
from typing import Any

from std_msgs.msg import Bool, Float32

from axvlm_ros.dispatch.health import Health, Level
from axvlm_ros.dispatch.watch import NO_PROBABILITIES, Reading
from axvlm_ros.ros.qos import LATCHED

_PAIRING = 0.05  # Seconds. The state is sent first, but DDS keeps no order between topics.


class WatchFeed:
    def __init__(self, node: Any, topic: str) -> None:
        self._node = node
        self._state: bool | None = None
        self._has_new_state = False
        self._has_no_probabilities = False
        self._probability = math.nan
        self._due = math.inf
        self._subscriptions = [
            node.create_subscription(Bool, topic, self._on_state, LATCHED),
            node.create_subscription(Float32, f'{topic}/probability', self._on_number, LATCHED),
        ]

    def take(self, health: Health | None) -> Reading | None:
        """The reading that has come since the last call, if any. `health` is the watch's."""
        is_nan = math.isnan(self._probability)
        is_told = health is not None and health.message == NO_PROBABILITIES
        self._has_no_probabilities = is_nan and (is_told or self._has_no_probabilities)
        if monotonic() < self._due or (self._state is None and not is_nan):
            return None
        has_new_state, self._has_new_state, self._due = self._has_new_state, False, math.inf
        if not is_nan:
            return Reading(self._state, self._probability)
        if has_new_state and self._has_no_probabilities:  # Then a state comes with each NaN.
            return Reading(self._state, problem=NO_PROBABILITIES)
        # The report is up to a second behind, so only an error is surely about this.
        return Reading(
            None, problem=health.message if health and health.level is Level.ERROR else ''
        )

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)

    def _on_state(self, message: Any) -> None:
        self._state, self._has_new_state = message.data, True

    def _on_number(self, message: Any) -> None:
        self._probability = message.data
        self._due = min(self._due, monotonic() + _PAIRING)
