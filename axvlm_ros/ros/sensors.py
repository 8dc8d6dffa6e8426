"""The subscriptions to CameraInfo, depth, /tf and /tf_static, which exist only while in use."""

import math
from collections.abc import Mapping
from functools import partial
from time import monotonic
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.feeds import Feeds
from axvlm_ros.dispatch.runtime import Runtime
from axvlm_ros.dispatch.sensors import info_topic_of
from axvlm_ros.ros.camera_types import IMAGE_TYPES
from axvlm_ros.ros.sensor_topic import SensorTopic

RELEASE_AFTER = 120.0
"""Seconds without a find, after which the node unsubscribes from what only finds need."""


class SensorSubscribers(Feeds):
    def __init__(self, node: Node, runtime: Runtime) -> None:
        self._node = node
        self._runtime = runtime
        self._last_finds = dict.fromkeys(runtime.cameras, -math.inf)
        self._info = {name: self._info_topic(each) for name, each in runtime.cameras.items()}
        self._depth = {
            name: self._depth_topic(each)
            for name, each in runtime.cameras.items()
            if each.settings.depth_topic
        }
        self._tf: list[SensorTopic] = []
        self._no_tf = ''
        try:
            self._tf = self._tf_topics()
        except ImportError as error:
            self._no_tf = (
                f"tf2_msgs does not import ({error}), so positions stay in the camera's frame. "
                'Install ros-$ROS_DISTRO-tf2-msgs. With ROS 2 from wheels, run this in the '
                'axvlm_ros folder: pip install ./test/tf2_msgs'
            )
        runtime.feeds = self

    def tick(self) -> None:
        """Subscribe to what is in use and drop the rest, which would go out of date unnoticed."""
        sensors, recently = self._runtime.sensors, monotonic() - RELEASE_AFTER
        in_use = {name for name, last in self._last_finds.items() if last > recently}
        in_use |= self._depth.keys()
        for name, info in self._info.items():
            if name in in_use:
                info.open()
            elif info.is_open:
                info.close()
                sensors.drop_info(name)
        for depth in self._depth.values():
            depth.open()
        for tf in self._tf:
            if in_use or self._runtime.settings.recall_path:
                tf.open()
            elif tf.is_open:
                tf.close()
                sensors.drop_transforms()
        self.poll()

    def request(self, camera: str) -> None:
        self._last_finds[camera] = monotonic()
        for topics in self._topics(camera).values():
            for topic in topics:
                if topic.published_since is None:  # Its publisher may have only just come.
                    topic.follow_publishers()
                topic.open()

    def poll(self) -> None:
        for topic in (*self._info.values(), *self._tf):
            topic.poll()

    def expected(self, camera: str) -> Mapping[str, float]:
        return {
            part: max(times)
            for part, topics in self._topics(camera).items()
            if (times := [t.published_since for t in topics if t.published_since is not None])
        }

    def advice(self, camera: str) -> Mapping[str, str]:
        return {
            part: topics[0].problem if topics else self._no_tf
            for part, topics in self._topics(camera).items()
            if all(topic.problem for topic in topics)
        }

    def _topics(self, camera: str) -> dict[str, list[SensorTopic]]:
        """By key of `Placement.missing`. Without depth, there is no position to transform."""
        topics = {'info': [self._info[camera]], 'viewpoint': self._tf}
        if camera in self._depth:
            topics.update(depth=[self._depth[camera]], position=self._tf)
        return topics

    def _info_topic(self, camera: Camera) -> SensorTopic:
        return SensorTopic(
            self._node,
            camera.settings.info_topic or info_topic_of(camera.transport.topic),
            {'sensor_msgs/msg/CameraInfo': CameraInfo},
            partial(self._runtime.sensors.add_info, camera.name),
            depth=1,
            parameter=f'camera.{camera.name}.info_topic',
        )

    def _depth_topic(self, camera: Camera) -> SensorTopic:
        return SensorTopic(
            self._node,
            camera.settings.depth_topic,
            IMAGE_TYPES,
            partial(self._runtime.receive_depth, camera.name),
            depth=10,
            latched=False,
            polled=False,  # Without stamps, depth is paired with a frame by when it arrived.
            parameter=f'camera.{camera.name}.depth_topic',
        )

    def _tf_topics(self) -> list[SensorTopic]:
        from tf2_msgs.msg import TFMessage  # ROS 2 from wheels lacks it.

        types = {'tf2_msgs/msg/TFMessage': TFMessage}
        return [
            SensorTopic(
                self._node, topic, types, partial(self._on_tf, static), depth=1000, latched=static
            )
            for topic, static in (('/tf', False), ('/tf_static', True))
        ]

    def _on_tf(self, static: bool, message: Any) -> None:
        for transform in message.transforms:
            self._runtime.sensors.transforms.add(transform, static)
