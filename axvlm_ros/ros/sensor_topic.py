"""A subscription to CameraInfo, depth or TF, which comes and goes."""

from collections.abc import Callable, Mapping
from time import monotonic
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy

from axvlm_ros.ros.subscription import FollowingSubscription

_GRAPH_PERIOD = 1.0


class _NeverExecuted(ReentrantCallbackGroup):
    """Keeps a subscription out of the executor's wait set.

    rclpy builds that set anew for each message, which costs far more than the message itself.
    """

    def can_execute(self, entity: Any) -> bool:
        return False


class SensorTopic:
    """DDS keeps its newest `depth` messages, and `poll` passes them to `on_message`.

    If it is not `polled`, the executor passes each as it arrives.
    Unless it is told to be `latched`, or not to be, it is whenever all its publishers are.
    """

    def __init__(
        self,
        node: Node,
        topic: str,
        types: Mapping[str, type],
        on_message: Callable[[Any], None],
        *,
        depth: int,
        latched: bool | None = None,
        polled: bool = True,
        parameter: str = '',
    ) -> None:
        self._source = FollowingSubscription(node, topic, types, parameter)
        self._on_message = on_message
        self._depth = depth
        self._latched = latched
        self._group = _NeverExecuted() if polled else None
        self._next_graph_query = 0.0
        self.is_open = False
        self.published_since: float | None = None
        """The steady time since which it has had both a subscription and a publisher."""
        self.problem = ''
        """Why no message can come."""
        self._qos()  # This declares its qos_overrides, at start like every other topic's.

    def open(self) -> None:
        """Subscribe, and from then on follow the publishers. Call it on every tick."""
        self.is_open = True
        if monotonic() >= self._next_graph_query:
            self.follow_publishers()

    def close(self) -> None:
        self._source.unsubscribe()
        self.is_open, self.published_since, self._next_graph_query = False, None, 0.0

    def follow_publishers(self) -> None:
        source, before = self._source, self._source.subscription
        self._next_graph_query = monotonic() + _GRAPH_PERIOD
        source.query_graph()
        problem = '' if source.publishers else source.absence
        try:
            source.subscribe(self._qos(), self._on_message, group=self._group)
        except RuntimeError as error:
            problem = f'The node cannot subscribe to it yet: {error}'
        self.problem = problem and f'{source.topic}: {problem}'
        if problem:
            self.published_since = None
        elif self.published_since is None or source.subscription is not before:
            self.published_since = monotonic()

    def poll(self) -> None:
        if not (subscription := self._source.subscription):
            return
        for _ in range(max(self._depth, subscription.qos_profile.depth)):  # A flood must end too.
            with subscription.handle:  # As the executor does it.
                taken = subscription.handle.take_message(subscription.msg_type, False)
            if taken is None:
                return
            self._on_message(taken[0])

    def _qos(self) -> Any:
        source, latched = self._source, self._latched
        if latched is None:
            offered = {each.qos_profile.durability for each in source.publishers}
            latched = offered == {DurabilityPolicy.TRANSIENT_LOCAL}
        durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
        return source.qos(source.all_reliable, depth=self._depth, durability=durability)
