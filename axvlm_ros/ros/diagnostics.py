"""The runtime's health report as a `diagnostic_msgs` message, and back."""

from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node, NodeNameNonExistentError

from axvlm_ros.dispatch.health import Health, Level
from axvlm_ros.ros.text import escape_ros_string


def to_diagnostics(node: Node, report: Mapping[str, Health]) -> Any:
    node_name = f'{node.get_namespace()}/{node.get_name()}'
    array = DiagnosticArray()
    array.header.stamp = node.get_clock().now().to_msg()
    array.status = [
        DiagnosticStatus(
            level=getattr(DiagnosticStatus, health.level.name),
            name=status_name(node_name, part),
            message=escape_ros_string(health.message),
            hardware_id=node_name.lstrip('/'),
            values=[KeyValue(key=key, value=str(value)) for key, value in health.values.items()],
        )
        for part, health in report.items()
    ]
    return array


def status_name(node_name: str, part: str) -> str:
    """Such as 'robot/vlm: camera front'."""
    return f'{node_name.lstrip("/")}: {part}'


def to_report(array: Any, node_name: str) -> dict[str, Health]:
    """The inverse of `to_diagnostics`, for that node's statuses alone."""
    prefix = status_name(node_name, '')
    levels = {getattr(DiagnosticStatus, level.name): level for level in Level}
    return {
        status.name.removeprefix(prefix): Health(
            levels.get(status.level, Level.ERROR),
            status.message,
            {each.key: each.value for each in status.values},
        )
        for status in array.status
        if status.name.startswith(prefix)
    }


def diagnostics_topic(node: Node, node_name: str) -> str | None:
    """From the ROS graph, as robots often remap /diagnostics into their namespace."""
    namespace, _, name = node_name.rpartition('/')
    try:
        topics = node.get_publisher_names_and_types_by_node(name, namespace or '/')
    except NodeNameNonExistentError:
        return None
    kind = 'diagnostic_msgs/msg/DiagnosticArray'
    return next((topic for topic, kinds in topics if kind in kinds), None)
