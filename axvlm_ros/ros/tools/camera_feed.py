"""A client's subscription to one of a node's cameras. It keeps the newest frame alone."""

from time import monotonic
from typing import Any

from axvlm_ros.dispatch.settings import CameraSettings
from axvlm_ros.frames.foreign import as_sensor_message
from axvlm_ros.frames.history import Frame
from axvlm_ros.frames.overrides import overrule
from axvlm_ros.frames.video import VideoStream, is_video
from axvlm_ros.ros.camera_types import camera_types, queue_depth
from axvlm_ros.ros.subscription import FollowingSubscription

_VIDEO_BYTES = 32_000_000  # Of the packets since a key frame.


class CameraFeed:
    """Call `tick` now and then. Any thread may read `newest` and `problem`."""

    def __init__(self, node: Any, topic: str, settings: CameraSettings) -> None:
        self.settings = settings
        self.started = monotonic()
        self.newest: Frame | None = None
        """Its time of arrival is on the steady clock."""
        self.problem = ''
        """Why frames may not be coming."""
        self._source = FollowingSubscription(node, topic, camera_types(), 'topic')
        self._video = VideoStream(_VIDEO_BYTES, 'Send key frames more often.')
        self.topic = self._source.topic

    def tick(self) -> None:
        source = self._source
        source.query_graph()
        if not source.publishers:
            self.problem = source.absence
            source.unsubscribe()
            return
        self.problem = self._video.problem
        try:
            reliable = source.all_reliable and self.settings.reliability != 'best_effort'
            qos = source.qos(reliable, depth=queue_depth(source.offered_kind()))
            source.subscribe(qos, self._on_message)
        except RuntimeError as error:  # Another camera still holds the topic's other type.
            self.problem = str(error)

    def close(self) -> None:
        self._source.unsubscribe()

    def _on_message(self, message: Any) -> None:
        message = as_sensor_message(message)
        if not is_video(message):
            message = overrule(message, self.settings.encoding, self.settings.bit_depth)
        elif not (message := self._video.add(message)):
            return
        self.newest = Frame(message, monotonic())
