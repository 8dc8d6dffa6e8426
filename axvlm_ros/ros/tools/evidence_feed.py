"""A subscription to a node's `~/evidence`, which counts what it has missed."""

from collections.abc import Callable
from typing import Any

from axvlm_interfaces import msg

from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.ros.evidence import DEPTH, to_evidence
from axvlm_ros.ros.tools.client import full_name


class EvidenceFeed:
    def __init__(self, node: Any, name: str, on_evidence: Callable[[Evidence], object]) -> None:
        self.missed = 0
        self._node = node
        self._on_evidence = on_evidence
        self._topic = f'{full_name(name)}/evidence'
        self._sequence: int | None = None
        self._subscription = node.create_subscription(
            msg.Evidence, self._topic, self._on_message, DEPTH
        )

    @property
    def is_offered(self) -> bool:
        """False for a node that is absent, or older than this topic."""
        return bool(self._node.count_publishers(self._topic))

    def close(self) -> None:
        self._node.destroy_subscription(self._subscription)

    def _on_message(self, message: Any) -> None:
        if self._sequence is not None:  # A node that has restarted counts from the start again.
            self.missed += max(message.sequence - self._sequence - 1, 0)
        self._sequence = message.sequence
        self._on_evidence(to_evidence(message))
