"""A subscription that follows the type and QoS of its topic's publishers."""

from collections.abc import Callable, Mapping
from typing import Any

from rclpy.exceptions import NameValidationException
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage

from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames.foreign import FOREIGN_TYPES
from axvlm_ros.frames.transports import raw_topic
from axvlm_ros.ros.camera_types import missing_package
from axvlm_ros.ros.qos import events
from axvlm_ros.ros.qos_overrides import overridden


class FollowingSubscription:
    """Call `query_graph` and then `subscribe`, now and then.

    `types` are those that it takes, by name, the usual one first. `parameter` is where the
    topic's name came from.
    """

    def __init__(self, node: Node, topic: str, types: Mapping[str, type], parameter: str) -> None:
        self._node = node
        self._types = types
        # rclpy remaps the names that it is given, so its calls need the name as it was typed.
        self._typed_topic = topic
        try:
            self.topic: str = node.resolve_topic_name(topic)
        except (NameValidationException, RuntimeError, ValueError) as error:
            raise BadRequestError(
                f"The parameter '{parameter}' is {topic!r}, which is no topic name. "
                'Use letters, digits, underscores and slashes.'
            ) from error
        self.publishers: list[Any] = []
        """Those of a type that it takes."""
        self.subscription: Any = None
        self._other_type = ''
        self._kind: type | None = None
        self._policies: tuple[Any, Any] | None = None

    @property
    def all_reliable(self) -> bool:
        return all(p.qos_profile.reliability == ReliabilityPolicy.RELIABLE for p in self.publishers)

    @property
    def absence(self) -> str:
        """Why it has no publishers."""
        if self._other_type in FOREIGN_TYPES:
            return f'Its type {missing_package(self._other_type)}. Then restart the node.'
        return f'It carries {self._other_type}.' if self._other_type else 'Nothing publishes it.'

    def query_graph(self) -> None:
        everyone = self._node.get_publishers_info_by_topic(self._typed_topic)
        self.publishers = [each for each in everyone if each.topic_type in self._types]
        self._other_type = everyone[0].topic_type if everyone else ''

    def qos(self, reliable: bool, **policies: Any) -> Any:
        """Such a profile, with the node's `qos_overrides` applied."""
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        default = QoSProfile(reliability=policy, **policies)
        return overridden(self._node, 'subscription', self._typed_topic, default)

    def subscribe(
        self,
        qos: Any,
        callback: Callable[..., None],
        *,
        on_loss: Callable[[Any], None] | None = None,
        group: Any = None,
    ) -> None:
        """Subscribe anew, if the type or the QoS is no longer the right one.

        It raises a RuntimeError while another subscription holds the topic with another type.
        """
        kind, policies = self.offered_kind(), (qos.reliability, qos.durability)
        if self.subscription and (kind, policies) == (self._kind, self._policies):
            return
        self.unsubscribe()
        self._kind, self._policies = kind, policies
        for message_lost in (on_loss, None):
            handlers = events.SubscriptionEventCallbacks(
                message_lost=message_lost, use_default_callbacks=False
            )
            options = {'event_callbacks': handlers, 'callback_group': group}
            try:
                self.subscription = self._node.create_subscription(
                    kind, self._typed_topic, callback, qos, **options
                )
                break
            except events.UnsupportedEventTypeError:
                continue

    def unsubscribe(self) -> None:
        if self.subscription:
            self._node.destroy_subscription(self.subscription)
            self.subscription = None

    def offered_kind(self) -> type:
        offered = [self._types[each.topic_type] for each in self.publishers]
        if offered and self._kind not in offered:
            return offered[0]
        usual, *others = self._types.values()
        is_compressed = others and raw_topic(self.topic) != self.topic
        return self._kind or (CompressedImage if is_compressed else usual)
