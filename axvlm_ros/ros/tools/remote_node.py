"""What a client knows of a node that may be absent, loading, hung or restarted."""

import math
from enum import Enum
from time import monotonic
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.health import Health, Level
from axvlm_ros.dispatch.model_slot import LOADING
from axvlm_ros.errors import NotReadyError
from axvlm_ros.ros.diagnostics import diagnostics_topic, to_report
from axvlm_ros.ros.tools.calls import Calls
from axvlm_ros.ros.tools.client import full_name
from axvlm_ros.ros.tools.remote_parameters import RemoteParameters

SILENT_AFTER = 5.0
"""Seconds with no health report. A node that was killed stays in DDS's graph for much longer."""
_GRAPH_PERIOD = 0.25
_ANSWER_TYPE = 'axvlm_interfaces/msg/Answer'


class NodeStatus(Enum):
    ABSENT = 'absent'
    SILENT = 'silent'
    LOADING = 'loading'
    INACTIVE = 'inactive'
    FAILED = 'failed'
    INCOMPATIBLE = 'incompatible'
    READY = 'ready'


class RemoteNode:
    """Call `tick` between the spins of `node`, which is the client's own."""

    def __init__(self, node: Any, name: str) -> None:
        self.name = full_name(name)
        self.status = NodeStatus.ABSENT
        self.message = ''
        """The status in plain words, with the remedy."""
        self.run = 0
        """How many starts of the node have been seen."""
        self.health: dict[str, Health] = {}
        """By part, such as 'camera front'; empty while there is no recent report."""
        self.time = 0.0
        """Seconds on the node's clock, at that report."""
        self.calls = Calls()
        self.parameters = RemoteParameters(node, self.name, self.calls)
        self._node = node
        self._publisher_ids: set[bytes] = set()
        self._is_present = False
        self._diagnostics: Any = None
        self._last_heard = self._next_graph_query = -math.inf

    @property
    def settings(self) -> Settings | None:
        """None until they have been read from this run of the node."""
        return self.parameters.settings

    def require_settings(self) -> Settings:
        """Raise, with the status in words, unless the node is there to be asked."""
        if not self.settings or not self.health:
            raise NotReadyError(self.message)
        return self.settings

    def tick(self) -> None:
        if monotonic() >= self._next_graph_query:
            self._next_graph_query = monotonic() + _GRAPH_PERIOD
            self._query_graph()
            self.calls.expire()
            self.parameters.tick()
            self._update_status()

    def close(self) -> None:
        """Unsubscribe, until the next `tick`. The node works to report only while someone reads."""
        if self._diagnostics:
            self._node.destroy_subscription(self._diagnostics)
        self._diagnostics, self.health, self._is_present = None, {}, False
        self._next_graph_query = -math.inf

    def _query_graph(self) -> None:
        publishers = self._node.get_publishers_info_by_topic(f'{self.name}/answer')
        ids = {bytes(each.endpoint_gid) for each in publishers if each.topic_type == _ANSWER_TYPE}
        if ids - self._publisher_ids:
            self.run += 1
            self.close()
            self.parameters.forget()
            self.calls.fail_all('The node restarted before it had replied. Try again.')
            self._publisher_ids |= ids
        if ids and not self._is_present:
            self._last_heard = monotonic()
        self._is_present = bool(ids)
        if ids and not self._diagnostics and (topic := diagnostics_topic(self._node, self.name)):
            self._diagnostics = self._node.create_subscription(
                DiagnosticArray, topic, self._on_diagnostics, qos_profile_sensor_data
            )

    def _on_diagnostics(self, array: Any) -> None:
        if 'model' in (report := to_report(array, self.name)):
            self.health, self._last_heard = report, monotonic()
            self.time = array.header.stamp.sec + array.header.stamp.nanosec / 1e9
            self._update_status()

    def _update_status(self) -> None:
        self.status, self.message = self._judge()
        if self.status in (NodeStatus.ABSENT, NodeStatus.SILENT):
            self.health = {}
        if self.status is NodeStatus.ABSENT:
            self.calls.fail_all('The node stopped before it had replied.')

    def _judge(self) -> tuple[NodeStatus, str]:
        if not self._is_present:
            return NodeStatus.ABSENT, f'There is no node {self.name}. {self._where_else()}'
        if (silence := monotonic() - self._last_heard) > SILENT_AFTER:
            return NodeStatus.SILENT, (
                f'{self.name} has not reported for {silence:.0f} s. It has crashed or hangs, or '
                'the network is down. Check its log, and restart it.'
            )
        if self.parameters.problem:
            return NodeStatus.INCOMPATIBLE, self.parameters.problem
        if not (model := self.health.get('model')) or not self.settings:
            return NodeStatus.LOADING, f'Waiting for the first report of {self.name}.'
        if model.level is Level.WARN:
            is_loading = model.message.startswith(LOADING)
            return NodeStatus.LOADING if is_loading else NodeStatus.INACTIVE, model.message
        return NodeStatus.READY if model.level is Level.OK else NodeStatus.FAILED, model.message

    def _where_else(self) -> str:
        others = [
            topic.removesuffix('/answer')
            for topic, types in sorted(self._node.get_topic_names_and_types())
            if _ANSWER_TYPE in types and self._node.count_publishers(topic)
        ]
        if others:
            return f'Start it, or give --node one of: {", ".join(others[:10])}.'
        return (
            'Start it with `ros2 launch axvlm_ros vlm.launch.py`. If it runs, check that '
            'ROS_DOMAIN_ID and ROS_AUTOMATIC_DISCOVERY_RANGE let this host see it.'
        )
