"""A camera's subscription, which follows the type and reliability of its publishers."""

from collections.abc import Mapping
from functools import partial
from time import monotonic, time
from typing import Any

from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.utilities import get_rmw_implementation_identifier

from axvlm_ros.dispatch.cameras import Transport
from axvlm_ros.dispatch.runtime import Runtime
from axvlm_ros.frames.foreign import as_sensor_message
from axvlm_ros.frames.raw import stamp_of
from axvlm_ros.ros.camera_types import camera_types, queue_depth
from axvlm_ros.ros.delay import DdsDelay, HeaderDelay, StallDelay
from axvlm_ros.ros.subscription import FollowingSubscription

_GRAPH_PERIOD = 1.0  # Seconds between queries of the ROS graph while frames arrive.
_HAS_MESSAGE_INFO = hasattr(Subscription, 'CallbackType')  # Humble's rclpy passes none.
_USUAL_DELAY = 0.2  # Seconds. Less is not counted, so that a paused clock holds frames at age 0.
_HOST_ID_BYTES = 4  # With Fast DDS, the GIDs of one host start alike.

_LARGER_BUFFERS = {
    'rmw_fastrtps': 'start it with the profile config/fastdds_large_frames.xml',
    'rmw_cyclonedds': (
        "raise net.core.rmem_max on the node's host, and SocketReceiveBufferSize in CYCLONEDDS_URI"
    ),
}


def large_frames_advice(rmw: str) -> str:
    """What helps against lost frames under the middleware of that name."""
    remedy = _LARGER_BUFFERS.get('_'.join(rmw.split('_')[:2]), 'use its compressed topic')
    return f'If its frames are large and best effort, make it reliable, or {remedy}.'


class Subscriber(Transport):
    def __init__(self, node: Node, runtime: Runtime, camera_name: str) -> None:
        self._node = node
        self._runtime = runtime
        self._camera = runtime.cameras[camera_name]
        self._types = camera_types()
        self._source = FollowingSubscription(
            node, self._camera.settings.topic, self._types, f'camera.{camera_name}.topic'
        )
        self._last_graph_query = 0.0
        self._last_received = self._last_sequence_number = 0
        self._publisher_ids: set[bytes] = set()
        self._dds_delay = DdsDelay(is_same_host=False)
        self._header_delay = HeaderDelay()
        self._stall_delay = StallDelay(monotonic())
        super().__init__(self._source.topic)
        self._camera.transport = self

    def tick(self) -> None:
        self._stall_delay.tick(monotonic())
        self._follow_publishers()

    def _follow_publishers(self) -> None:
        """Query the ROS graph, and subscribe again if the publishers call for it."""
        is_flowing = self._camera.received > self._last_received
        self._last_received = self._camera.received
        if is_flowing and monotonic() < self._last_graph_query + _GRAPH_PERIOD:
            return
        self._last_graph_query = monotonic()
        source = self._source
        source.query_graph()
        self._follow_clocks({bytes(each.endpoint_gid) for each in source.publishers})
        try:
            self._subscribe()
        except RuntimeError as error:  # Another camera still holds the topic's other type.
            self.advice = f'The node cannot subscribe to it yet: {error}'
            return

        if not source.publishers:
            self.advice = f'{source.absence} {self.alternatives()}'
        elif self.reliable and not source.all_reliable:
            name = f'camera.{self._camera.name}.reliability'
            self.advice = f'Its publisher is best effort; set {name} to auto.'
        else:
            loss = '' if self.reliable else large_frames_advice(get_rmw_implementation_identifier())
            self.advice = f'Check the camera driver. {loss}'.strip()

    def alternatives(self) -> str:
        """A sentence that lists the other image topics, but for those named as depth."""
        topics = [
            topic
            for topic, types in sorted(self._node.get_topic_names_and_types())
            if self._types.keys() & types
            and topic != self.topic
            and 'depth' not in topic.lower()
            and not topic.endswith('/annotated/compressed')
            and self._node.count_publishers(topic)
        ]
        if not topics:
            return 'No other image topic is published: start a colour camera.'
        return f'Set camera.{self._camera.name}.topic to one of: {", ".join(topics[:20])}.'

    def _follow_clocks(self, publisher_ids: set[bytes]) -> None:
        """A new publisher has clocks of its own."""
        if publisher_ids - self._publisher_ids:
            hosts = {gid[:_HOST_ID_BYTES] for gid in publisher_ids}
            self._dds_delay = DdsDelay(is_same_host=hosts == self._own_host())
            self._header_delay = HeaderDelay()
        self._publisher_ids = publisher_ids

    def _own_host(self) -> set[bytes]:
        node = self._node
        ours = node.get_publishers_info_by_topic('~/ready')
        return {bytes(each.endpoint_gid)[:_HOST_ID_BYTES] for each in ours}

    def _subscribe(self) -> None:
        source, setting = self._source, self._camera.settings.reliability
        reliable = source.all_reliable if setting == 'auto' else setting == 'reliable'
        qos = source.qos(reliable, depth=queue_depth(source.offered_kind()))
        self.reliable = qos.reliability == ReliabilityPolicy.RELIABLE
        on_frame = self._on_frame if _HAS_MESSAGE_INFO else partial(self._on_frame, info={})
        # A reliable reader loses nothing, and each event handler costs time on every frame.
        source.subscribe(qos, on_frame, on_loss=None if self.reliable else self._count_loss)

    def _on_frame(self, message: Any, info: Mapping[str, Any]) -> None:
        message = as_sensor_message(message)
        if number := info.get('publication_sequence_number'):
            self._camera.video.checks_stamps = False
            if number != self._last_sequence_number + 1:
                self._camera.video.interrupt()
            self._last_sequence_number = number
        steady, robot_time = monotonic(), self._node.get_clock().now().nanoseconds / 1e9
        if sent := info.get('source_timestamp'):
            in_transit = self._dds_delay.measure(sent / 1e9, time(), steady)
        else:
            in_transit = self._stall_delay.measure(steady)
        by_header = self._header_delay.measure(stamp_of(message) / 1e9, robot_time, steady)
        delay = max(in_transit, by_header)
        self._runtime.receive(self._camera.name, message, delay if delay > _USUAL_DELAY else 0.0)

    def _count_loss(self, event: Any) -> None:
        self.lost += event.total_count_change
