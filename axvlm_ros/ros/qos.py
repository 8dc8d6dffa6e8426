"""The node's QoS profiles, and rclpy's QoS events on every distribution."""

from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from axvlm_ros.ros.qos_overrides import overridden

try:
    from rclpy import event_handler as events
except ImportError:
    from rclpy import qos_event as events  # Humble

__all__ = ['DEEP', 'LATCHED', 'events', 'publisher']

# With the default depth of 10, DDS drops requests and replies in a burst.
DEEP = QoSProfile(depth=1000)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def publisher(node: Node, kind: type, topic: str, qos: QoSProfile | int) -> Any:
    """A publisher without the default event handlers, which the executor polls for each frame."""
    no_events = events.PublisherEventCallbacks(use_default_callbacks=False)
    profile = overridden(node, 'publisher', topic, qos)
    return node.create_publisher(kind, topic, profile, event_callbacks=no_events)
