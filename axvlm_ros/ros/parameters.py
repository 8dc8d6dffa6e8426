"""The parameter table, declared to ROS."""

from collections.abc import Sequence
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.node import Node

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.parameter import Changes
from axvlm_ros.dispatch.runtime import Runtime
from axvlm_ros.errors import VlmError


def declare(node: Node) -> Settings:
    """Declare every parameter, with the values that the node was started with."""
    # rclpy has no public view of the values given for names that are not declared.
    given = {name: each.value for name, each in node._parameter_overrides.items()}
    settings = Settings.read(given)
    for warning in settings.warnings(given):
        node.get_logger().warning(warning)
    for name, (declared, value) in settings.table().items():
        descriptor = ParameterDescriptor(
            description=declared.description,
            additional_constraints=declared.allowed,
            read_only=declared.changes is Changes.NEVER,
            dynamic_typing=True,  # The table checks types itself, so that 2 passes for 2.0.
        )
        # rclpy cannot tell the type of an empty list.
        plain = (list(value) or ['']) if isinstance(value, tuple) else value
        node.declare_parameter(name, plain, descriptor, ignore_override=True)
    return settings


def change(runtime: Runtime, parameters: Sequence[Any]) -> Any:
    """Apply a change at run time, or say why not."""
    try:
        runtime.change_settings({each.name: each.value for each in parameters})
    except VlmError as error:
        return SetParametersResult(successful=False, reason=str(error))
    return SetParametersResult(successful=True)
