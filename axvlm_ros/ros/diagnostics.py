"""The runtime's health report as a `diagnostic_msgs` message."""

from collections.abc import Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from axvlm_ros.dispatch.health import Health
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
