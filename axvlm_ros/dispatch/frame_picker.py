"""Picking a frame for a find. Depth and transforms often arrive after the frame that they place."""

import math
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.frames.history import Frame

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

MAX_LAG = 0.4
"""Seconds by which depth or a transform may trail its frame."""
WINDOW = 1.2
"""Seconds before the newest frame in which others may be picked: enough for TF at 1 Hz."""
STARTUP = 2.5
"""Seconds for a new subscription's first messages: discovery, and a period at 1 Hz."""
_MARGIN = 0.3  # Seconds: a few ticks.


class FramePicker:
    """Of the frames in the `WINDOW`, it picks the newest that lacks the least."""

    def __init__(self, runtime: 'Runtime', camera: Camera, target_frame: str = '') -> None:
        self._runtime = runtime
        self._camera = camera
        self._target_frame = target_frame
        self._frames: list[Frame] = []
        self._resets = camera.resets
        self._waiting_since = math.inf

    def pick(self) -> tuple[Frame, Placement]:
        """Raise if the camera has no fresh frame."""
        runtime, camera = self._runtime, self._camera
        self._renew_frames()
        picks = []
        for frame in reversed(self._frames):
            placement = runtime.sensors.placement(
                camera.name, frame, runtime.settings, self._target_frame, camera.transport.topic
            )
            picks.append((frame, placement))
            if not placement.missing:
                break
        return min(picks, key=lambda pick: len(pick[1].missing))

    def can_wait(self) -> bool:
        """False when the newest frame is about to go stale, as no other may follow it."""
        limit = self._runtime.settings.max_frame_age
        age = self._runtime.clock.now - self._camera.fresh_frame().time
        return age < limit - min(_MARGIN, limit / 2)

    def should_wait(self) -> bool:
        """Whether the pick lacks something that is published, and may still be on its way."""
        clock = self._runtime.clock
        expected = self._runtime.feeds.expected(self._camera.name)
        lacking = expected.keys() & self.pick()[1].missing.keys()
        if not lacking:
            return False
        self._waiting_since = min(self._waiting_since, clock.steady())
        waited = clock.steady() - self._waiting_since
        if any(clock.steady() - expected[part] < STARTUP for part in lacking):
            return waited < STARTUP
        # What an older frame still lacks is not merely late, so such a find waits for nothing.
        return max(waited, clock.now - self._frames[0].arrived) < MAX_LAG

    def _renew_frames(self) -> None:
        """Those of earlier calls are held on to, as the history of large frames is short."""
        camera, now = self._camera, self._runtime.clock.now
        oldest = camera.fresh_frame().arrived - WINDOW
        held = self._frames if self._resets == camera.resets else []
        self._resets = camera.resets
        frames = {id(frame): frame for frame in (*held, *camera.history.since(oldest))}
        self._frames = [
            frame
            for frame in frames.values()
            if frame.arrived >= oldest and now - frame.time <= self._runtime.settings.max_frame_age
        ]
