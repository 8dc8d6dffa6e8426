"""A stand-in for a robot's cameras: publishes a bag's frames, a video or pictures."""

import logging
import math
import time
from typing import Any

import rclpy
from rclpy.duration import Duration
from rclpy.exceptions import InvalidTopicNameException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CompressedImage, Image

from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames.foreign import FOREIGN_TYPES
from axvlm_ros.frames.messages import image_message
from axvlm_ros.replay.bags.clocks import MAX_PAUSE
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.playing import FrameSource, TimedFrame
from axvlm_ros.ros.camera_types import camera_types, missing_package, queue_depth
from axvlm_ros.ros.tools.image_messages import ros_message

logger = logging.getLogger(__name__)

TICK = 0.025
DISCOVERY_TIME = 2.0
LOOP_PAUSE = 0.2


def play(source: FrameSource, *, rate: float, clock: bool, loop: bool, wait: bool) -> None:
    """Publish to the end, or for ever with `loop`. With `wait`, start at the first subscriber."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node('axvlm_player', start_parameter_services=False)
        try:
            _Player(node, source, rate=rate, clock=clock).play(loop=loop, wait=wait)
        except InvalidTopicNameException as error:
            raise BadRequestError(f'{error}\nChoose another with --topic.') from error
        finally:
            node.destroy_node()
    finally:
        rclpy.try_shutdown()


class _Player:
    """Publishes reliably: on default Fast DDS, best effort loses most large frames."""

    def __init__(self, node: Node, source: FrameSource, *, rate: float, clock: bool) -> None:
        self._node = node
        self._source = source
        self._rate = rate
        self._types = camera_types()
        self._publishers = {
            topic: self._publisher(topic, name) for topic, name in source.message_types.items()
        }
        self._clock = node.create_publisher(Clock, '/clock', 1) if clock else None
        self._start_ns = time.time_ns() if source.start_ns is None else source.start_ns

    def play(self, *, loop: bool, wait: bool) -> None:
        logger.info('Publishing %s', ', '.join(p.topic_name for p in self._publishers.values()))
        self._await_subscriber(math.inf if wait else 0 if loop else DISCOVERY_TIME)
        self._play_once()
        while loop:
            time.sleep(LOOP_PAUSE)
            self._play_once()
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=5))

    def _publisher(self, topic: str, message_type: str) -> Any:
        """Of that type where it imports; else of the sensor_msgs type that holds the same."""
        kind = self._types.get(message_type)
        if not kind:
            kind = Image if message_type.endswith(('RawImage', '/Image')) else CompressedImage
            if message_type in FOREIGN_TYPES:
                why = missing_package(message_type)
                logger.warning('%s is published as a %s, since %s', topic, kind.__name__, why)
        return self._node.create_publisher(kind, topic, queue_depth(kind))

    def _await_subscriber(self, timeout: float) -> None:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            if any(publisher.get_subscription_count() for publisher in self._publishers.values()):
                return
            self._publish_clock(0)
            time.sleep(TICK)

    def _play_once(self) -> None:
        began, origin, last = time.monotonic(), 0.0, 0.0
        for frame in self._source.frames():
            if frame.seconds - last > MAX_PAUSE / 1e9:  # The recorder's clock jumped.
                began, origin = time.monotonic(), frame.seconds
            last = frame.seconds
            while (now := origin + (time.monotonic() - began) * self._rate) < frame.seconds:
                self._publish_clock(now)
                time.sleep(min(TICK, (frame.seconds - now) / self._rate))
            self._publish_clock(frame.seconds)
            try:
                self._publishers[frame.topic].publish(self._message(frame))
            except BadFrameError as error:
                logger.warning('Skipped a frame. %s', error)

    def _publish_clock(self, seconds: float) -> None:
        if self._clock:
            self._clock.publish(Clock(clock=self._stamp(seconds)))

    def _stamp(self, seconds: float) -> Any:
        return Time(nanoseconds=self._start_ns + round(seconds * 1e9)).to_msg()

    def _message(self, frame: TimedFrame) -> Any:
        if isinstance(frame.content, BagFrame):
            return self._recorded_message(frame.content)
        message = ros_message(image_message(frame.content))
        message.header.frame_id = 'camera'
        now = self._node.get_clock().now().to_msg()
        message.header.stamp = self._stamp(frame.seconds) if self._clock else now
        return message

    def _recorded_message(self, frame: BagFrame) -> Any:
        if frame.serialization == 'cdr' and frame.message_type in self._types:
            return frame.cdr
        return ros_message(frame.message())
