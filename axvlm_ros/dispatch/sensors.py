"""What is known beside the frames: each camera's CameraInfo and depth, and TF."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.dispatch.settings import CameraSettings, Settings
from axvlm_ros.errors import BadFrameError, NoFrameError, StaleFrameError, VlmError
from axvlm_ros.frames.history import Frame, History
from axvlm_ros.frames.raw import stamp_of
from axvlm_ros.frames.transports import raw_topic
from axvlm_ros.geometry.depth import DepthImage
from axvlm_ros.geometry.intrinsics import Intrinsics
from axvlm_ros.geometry.poses import NO_ROTATION, ORIGIN, Pose
from axvlm_ros.geometry.time_cache import TransformError
from axvlm_ros.geometry.transforms import TransformBuffer, frame_name

MAX_STAMP_GAP = 0.05
"""Seconds between the stamps of a frame and its depth: half a period at 10 Hz."""
MAX_ARRIVAL_GAP = 0.1
"""Seconds between their arrivals, where stamps are zero or frozen."""

_DEPTH_BYTES = 32_000_000  # For each camera: over half a second of 720p at 30 Hz.
_MAX_OFFSET = 0.005  # Metres between frames that coincide. A D435's lenses are 0.015 apart.
_RECTIFIED = re.compile(r'(^|[/_])rect(ified)?($|[/_])')
_REGISTERED = re.compile(r'(^|[/_])(aligned|registered)($|[/_])')


def info_topic_of(image_topic: str) -> str:
    """The `camera_info` beside an image topic, as image_transport has it."""
    namespace, slash, _ = raw_topic(image_topic).rpartition('/')
    return f'{namespace}{slash}camera_info'


class Sensors:
    """Adding only stores. `history` is the seconds of TF to keep."""

    def __init__(self, history: float = 10.0) -> None:
        self.transforms = TransformBuffer(history)
        self._history = history
        self._infos: dict[str, Any] = {}
        self._depths: defaultdict[str, History] = defaultdict(lambda: History(_DEPTH_BYTES))

    def add_info(self, camera: str, message: Any) -> None:
        self._infos[camera] = message

    def add_depth(self, camera: str, message: Any, arrived: float = math.nan) -> None:
        """`arrived` is on the clock of `Frame.arrived`. Without it, only good stamps can pair."""
        self._depths[camera].add(Frame(message, arrived))

    def forget(self) -> None:
        """After a jump back in time. Static transforms and CameraInfo stay."""
        self.transforms.forget()
        self._depths.clear()

    def drop_info(self, camera: str) -> None:
        """When it is no longer subscribed to, and so may change unseen."""
        self._infos.pop(camera, None)

    def drop_transforms(self) -> None:
        """Likewise, and the static ones too. `transforms` is a new buffer afterwards."""
        self.transforms = TransformBuffer(self._history)

    def placement(
        self, camera: str, frame: Frame, settings: Settings, target_frame: str = '', topic: str = ''
    ) -> Placement:
        """A snapshot at the frame's stamp. The image's `topic` tells rectified from raw."""
        own = settings.camera.get(camera) or CameraSettings()
        stamp, target = stamp_of(frame.message), target_frame or settings.fixed_frame
        optical = self._frame_id(camera, frame)
        missing: dict[str, str] = {}
        intrinsics = depth = camera_pose = viewpoint = None

        @contextmanager
        def finding(key: str, loss: str) -> Iterator[None]:
            try:
                yield
            except VlmError as error:
                missing[key] = f"Camera '{camera}' gives no {loss}. {error}"

        with finding('info', 'bearing or distance'):
            intrinsics = self._intrinsics(camera, own, topic or own.topic, optical)
        with finding('depth', 'distance'):
            message = self._paired_depth(camera, own, frame, settings.max_frame_age)
            self._check_registered(message, own, optical, stamp)
            depth = DepthImage.of(message)
        with finding('position', f'position in {target!r:.80}'):
            self._check_optical(optical)
            camera_pose = Pose(optical, ORIGIN, NO_ROTATION)
            camera_pose = self.transforms.lookup(target, optical, stamp)
        with finding('viewpoint', 'viewpoint'):
            viewpoint = self.transforms.lookup(target, settings.base_frame, stamp)
        return Placement(frame.time, viewpoint, missing, intrinsics, depth, camera_pose, own.rotate)

    def _frame_id(self, camera: str, frame: Frame) -> str:
        info = self._infos.get(camera)
        return frame_name(frame.message.header.frame_id or (info.header.frame_id if info else ''))

    def _intrinsics(self, camera: str, own: CameraSettings, topic: str, optical: str) -> Intrinsics:
        if (info := self._infos.get(camera)) is None:
            raise NoFrameError(
                f'No CameraInfo has come on {own.info_topic or info_topic_of(topic)}. '
                f'Publish it, or set camera.{camera}.info_topic.'
            )
        # Cameras in one namespace share a default topic.
        if not own.info_topic and frame_name(info.header.frame_id) not in ('', optical):
            raise BadFrameError(
                f'The CameraInfo on {info_topic_of(topic)} is of {info.header.frame_id!r:.80}, '
                f'and its frames are of {optical!r:.80}. Set camera.{camera}.info_topic, which '
                'is taken on trust.'
            )
        return Intrinsics.read(info, bool(_RECTIFIED.search(topic)))

    def _paired_depth(self, camera: str, own: CameraSettings, frame: Frame, max_age: float) -> Any:
        """The depth message that was taken with the frame."""
        if not (history := self._depths.get(camera)):
            raise NoFrameError(
                f'No depth has come on {own.depth_topic}. Check its driver.'
                if own.depth_topic
                else f'Set camera.{camera}.depth_topic to depth that is registered to it.'
            )
        kept, stamp = history.recent(len(history)), stamp_of(frame.message)
        gaps = [abs(stamp_of(each.message) - stamp) / 1e9 for each in kept]
        nearest = kept[gaps.index(gap := min(gaps))]
        nearest_stamp = stamp_of(nearest.message)
        twins = [each for each in kept if stamp_of(each.message) == nearest_stamp]
        if not (stamp and nearest_stamp):
            return _by_arrival(kept, frame)
        if gap > MAX_STAMP_GAP:
            raise StaleFrameError(
                f'The nearest depth is stamped {gap:.3f} s from the frame; the limit is '
                f'{MAX_STAMP_GAP} s. Check that depth keeps up, and turn on sync in the driver.'
            )
        if len(twins) > 1 or abs(nearest.arrived - frame.arrived) > max_age:
            return _by_arrival(twins, frame)
        return nearest.message

    def _check_registered(self, depth: Any, own: CameraSettings, optical: str, stamp: int) -> None:
        """Drivers name frames carelessly, so only TF can show that depth has another lens."""
        offset, depth_frame = 0.0, depth.header.frame_id
        with suppress(TransformError):
            offset = math.hypot(*self.transforms.lookup(optical, depth_frame, stamp).position)
        if offset > _MAX_OFFSET and not _REGISTERED.search(own.depth_topic):
            raise BadFrameError(
                f'Its depth is not registered: it is seen from {depth_frame!r:.80}, '
                f"{offset * 1000:.0f} mm from {optical!r:.80}. Use the driver's aligned depth, "
                'or depth_image_proc.'
            )

    def _check_optical(self, frame_id: str) -> None:
        if not frame_id:
            raise BadFrameError('Its frames have no frame_id. Set one in the driver.')
        if optical := self.transforms.optical_frame_under(frame_id):
            raise BadFrameError(
                f'Its frame_id {frame_id!r:.80} has x forward, and an image needs z forward. '
                f'Have the driver name its optical frame, such as {optical!r:.80}.'
            )


def _by_arrival(depths: list[Frame], frame: Frame) -> Any:
    nearest = min(depths, key=lambda each: abs(each.arrived - frame.arrived))
    if not (gap := abs(nearest.arrived - frame.arrived)) <= MAX_ARRIVAL_GAP:
        raise StaleFrameError(
            f'Stamps are zero or frozen, and the nearest depth arrived {gap:.3f} s from the frame; '
            f'the limit is {MAX_ARRIVAL_GAP} s. Check that depth still comes, and has stamps.'
        )
    return nearest.message
