"""ROS's `qos_overrides.TOPIC.publisher.POLICY` parameters, and those of subscriptions.

rclpy's own support changes a shared profile in place, and its errors don't name the parameter.
"""

from copy import copy
from typing import Any

from rcl_interfaces.msg import ParameterDescriptor
from rclpy import qos
from rclpy.duration import Duration
from rclpy.node import Node

from axvlm_ros.dispatch.parameter import Parameter

PREFIX = 'qos_overrides.'

_ENUMS = {
    'reliability': qos.ReliabilityPolicy,
    'durability': qos.DurabilityPolicy,
    'history': qos.HistoryPolicy,
    'liveliness': qos.LivelinessPolicy,
}
_DURATIONS = ('deadline', 'lifespan', 'liveliness_lease_duration')


def overridden(node: Node, entity: str, topic: str, default: qos.QoSProfile | int) -> Any:
    """The profile for a 'publisher' or a 'subscription', with the node's overrides applied."""
    profile = qos.QoSProfile(depth=default) if isinstance(default, int) else copy(default)
    prefix = f'{PREFIX}{node.resolve_topic_name(topic)}.{entity}.'
    for name, given in _given(node).items():
        # Every value is read, so that a bad one is refused at start, whatever its topic.
        policy = name.rpartition('.')[2]
        value = _read(name, policy, given)
        if name == prefix + policy and value is not None:
            setattr(profile, policy, value)
            if not node.has_parameter(name):
                node.declare_parameter(name, given, ParameterDescriptor(read_only=True))
    return profile


def unused_warnings(node: Node) -> list[str]:
    return [
        f"The parameter '{name}' is ignored: the node has no such topic or policy. "
        f'Write {PREFIX}/FULL/TOPIC.publisher.POLICY, or .subscription.POLICY.'
        for name in _given(node)
        if not node.has_parameter(name)
    ]


def _given(node: Node) -> dict[str, Any]:
    overrides = node._parameter_overrides
    return {name: each.value for name, each in overrides.items() if name.startswith(PREFIX)}


def _read(name: str, policy: str, given: Any) -> Any:
    """The value for a `QoSProfile`; None for a policy that it lacks."""
    if enum := _ENUMS.get(policy):
        choices = [key for key in enum.short_keys() if key != 'unknown']
        return enum.get_from_short_key(Parameter('', '', choices=choices).read(name, given))
    if policy in _DURATIONS:
        return Duration(nanoseconds=Parameter(0, '').read(name, given))
    return Parameter(0, '', high=100_000).read(name, given) if policy == 'depth' else None
