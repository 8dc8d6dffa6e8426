"""A bag's CameraInfo, depth and TF around one frame, given to the node's own `Sensors`."""

import heapq
import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.dispatch.sensors import Sensors
from axvlm_ros.dispatch.settings import CameraSettings
from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.history import Frame
from axvlm_ros.frames.raw import stamp_of
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.media.base import Media
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.source_binding import no_topics_error

if TYPE_CHECKING:
    from axvlm_ros.replay.bags.bag import Bag

# Seconds of the recording that are read before and after a frame.
_TF_WINDOW = (10.0, 2.0)
_DEPTH_WINDOW = (1.0, 1.0)


def open_sensors(
    source: Source, binding: CameraBinding, settings: Settings, depth_topic: str | None
) -> 'BagSensors | None':
    """None for a video or pictures, which hold only frames."""
    if not isinstance(source, Media):
        return BagSensors(cast('Bag', source), binding, settings, depth_topic)
    if depth_topic:
        raise no_topics_error(source, depth_topic)
    return None


class BagSensors:
    """Each placement reads only its own neighbourhood, and depends on no earlier one."""

    def __init__(
        self, bag: 'Bag', binding: CameraBinding, settings: Settings, depth_topic: str | None
    ) -> None:
        from axvlm_ros.replay.bags.sensor_topics import sensor_topics  # It needs the bags extra.

        self._bag = bag
        self._name = binding.camera or 'NAME'
        camera = replace(settings.camera.get(binding.camera, CameraSettings()), topic=binding.topic)
        self._topics = sensor_topics(bag, self._name, camera, depth_topic)
        camera = replace(camera, depth_topic=self._topics.depth)
        self._settings = replace(settings, camera={self._name: camera})

    def placement(self, seconds: float, scene: Scene) -> Placement:
        """For the frame that was recorded then."""
        sensors, frame = Sensors(math.inf), Frame(scene.messages[-1], seconds)
        if self._topics.info:
            self._add_info(sensors, seconds)
        if self._topics.depth:
            self._add_depth(sensors, frame)
            self._add_transforms(sensors, seconds)
        placement = sensors.placement(self._name, frame, self._settings)
        return replace(placement, missing=self._explain(placement))

    def _explain(self, placement: Placement) -> dict[str, str]:
        """Topics that were never recorded take one line, and hide what only follows from them."""
        lacking = self._topics.missing
        missing = {key: why for key, why in placement.missing.items() if key != 'viewpoint'}
        if 'info' in lacking or 'depth' in lacking:
            loss = 'bearings, distances' if 'info' in missing else 'distances'
            reasons = ((missing | lacking).get(key) for key in ('info', 'depth'))
            why = ' '.join(filter(None, reasons))
            return {'depth': f'There are no {loss} or positions. {why}'}
        if 'position' in missing and 'position' in lacking:
            missing['position'] = f"A position stays in the camera's frame. {lacking['position']}"
        return missing

    def _add_info(self, sensors: Sensors, seconds: float) -> None:
        """The newest by then, or else the first: some drivers send only one."""
        earlier = self._numbers(self._topics.info, seconds, self._bag.duration, 0.0)
        for info in self._read(self._topics.info, earlier[-3:] or range(1)):
            sensors.add_info(self._name, info.message)

    def _add_depth(self, sensors: Sensors, frame: Frame) -> None:
        """`Sensors` keeps only so many bytes. Two candidates still show it a frozen stamp."""

        def gaps(depth: Frame) -> tuple[int, float]:
            ours, theirs = stamp_of(frame.message), stamp_of(depth.message)
            return abs(ours - theirs) if ours and theirs else 0, abs(depth.arrived - frame.arrived)

        numbers = self._numbers(self._topics.depth, frame.arrived, *_DEPTH_WINDOW)
        for depth in heapq.nsmallest(2, self._read(self._topics.depth, numbers), gaps)[::-1]:
            sensors.add_depth(self._name, depth.message, depth.arrived)

    def _add_transforms(self, sensors: Sensors, seconds: float) -> None:
        # Of a frame's static transforms, the newest by then counts, or else the first.
        later = [each for arrived, each in self._static_changes if arrived > seconds]
        earlier = [each for arrived, each in self._static_changes if arrived <= seconds]
        for transform in (*later[::-1], *earlier):
            sensors.transforms.add(transform, static=True)
        if topic := self._topics.tf:
            for each in self._read(topic, self._numbers(topic, seconds, *_TF_WINDOW)):
                for transform in each.message.transforms:
                    sensors.transforms.add(transform)

    @cached_property
    def _static_changes(self) -> list[tuple[float, Any]]:
        """Without the repeats, which some drivers send all the time."""
        changes, latest = [], dict[str, Any]()
        topic = self._topics.tf_static
        for each in self._read(topic, range(len(self._bag.times(topic)) if topic else 0)):
            for transform in each.message.transforms:
                value = (transform.header.frame_id, transform.transform)
                if latest.get(transform.child_frame_id) != value:
                    latest[transform.child_frame_id] = value
                    changes.append((each.arrived, transform))
        return changes

    def _numbers(self, topic: str, seconds: float, before: float, after: float) -> range:
        time_ns = self._bag.start_ns + round(seconds * 1e9)
        ends = [time_ns - round(before * 1e9), time_ns + round(after * 1e9) + 1]
        return range(*np.searchsorted(self._bag.times(topic), ends))

    def _read(self, topic: str, numbers: Iterable[int]) -> Iterator[Frame]:
        """A damaged message is left out, as if it had been lost on its way."""
        for recorded in self._bag.frames(topic, numbers):
            with suppress(BadFrameError):
                yield Frame(recorded.message(), recorded.seconds)
