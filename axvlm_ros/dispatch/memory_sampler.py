"""Which frames are offered for recall: one a period from each camera, with its pose."""

from collections import deque
from typing import TYPE_CHECKING, NamedTuple

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.errors import VlmError
from axvlm_ros.frames.history import Frame
from axvlm_ros.geometry.poses import Pose

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

POSE_WAIT = 0.5
"""Seconds that a frame waits for the transform at its stamp."""


class Sample(NamedTuple):
    scene: Scene
    seen: float
    viewpoint: Pose | None


class Sampler:
    """For one camera. A sample that nobody has taken gives way to the next."""

    def __init__(self, runtime: 'Runtime', camera: Camera) -> None:
        self.sample: Sample | None = None
        self.problem = ''
        """Why the last sample had no viewpoint."""
        self._runtime = runtime
        self._camera = camera
        self._last: tuple[float, float] | None = None  # Robot time of the pick, and of the arrival.
        self._waiting: deque[tuple[Frame, Scene, float]] = deque()

    def tick(self) -> None:
        runtime, camera = self._runtime, self._camera
        if frame := self._due_frame():
            self._last = runtime.clock.now, frame.arrived
            self._waiting.append((frame, camera.scene([frame]), runtime.clock.steady()))
        while self._waiting:
            frame, scene, since = self._waiting[0]
            placement = runtime.sensors.placement(camera.name, frame, runtime.settings)
            if not placement.viewpoint and runtime.clock.steady() - since < POSE_WAIT:
                break
            self._waiting.popleft()
            self.sample = Sample(scene, frame.time, placement.viewpoint)
            reasons = runtime.feeds.advice(camera.name), placement.missing
            problem = ' '.join(each['viewpoint'] for each in reasons if 'viewpoint' in each)
            self.problem = '' if placement.viewpoint else problem

    def take(self) -> Sample | None:
        sample, self.sample = self.sample, None
        return sample

    def _due_frame(self) -> Frame | None:
        try:
            frame = self._camera.fresh_frame()
        except VlmError:  # The camera's own diagnostic says why.
            return None
        if self._last is None:
            return frame
        picked, arrived = self._last
        is_due = self._runtime.clock.has_reached(picked + self._runtime.settings.recall_period)
        return frame if is_due and frame.arrived > arrived else None
