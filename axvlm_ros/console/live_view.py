"""One camera as the pages see it: the newest frame as a JPEG, made when one of them asks."""

import asyncio
from time import monotonic
from typing import NamedTuple

from axvlm_ros.console.pictures import Geometry, upright_jpeg
from axvlm_ros.dispatch import Scene
from axvlm_ros.errors import VlmError
from axvlm_ros.frames.history import Frame
from axvlm_ros.ros.tools.camera_feed import CameraFeed

MAX_RATE = 15
"""Pictures a second. The console may share its CPU with the model."""
_PATIENCE = 1.0  # Seconds that a page waits for a new frame, before it is told there is none.
_POLL = 0.01


class LivePicture(NamedTuple):
    frame: Frame
    jpeg: bytes
    geometry: Geometry


class LiveView:
    """The ROS thread fills `feed` and counts `viewers`; `next_picture` runs on the server's."""

    def __init__(self, feed: CameraFeed, max_frame_age: float) -> None:
        self.feed = feed
        self.max_frame_age = max_frame_age
        self.viewers = 0
        self.is_closed = False
        self.latest: LivePicture | None = None
        self._encoding = asyncio.Lock()
        self._next_encoding = 0.0

    def close(self) -> None:
        self.is_closed = True
        self.feed.close()

    async def next_picture(self, shown: Frame | None) -> LivePicture | None:
        """The newest, or None if that is still `shown`. Raise if the camera gives no picture."""
        deadline = monotonic() + _PATIENCE
        while (frame := self._fresh_frame()) is None or frame is shown:
            if monotonic() > deadline:
                return None
            await asyncio.sleep(_POLL)
        async with self._encoding:  # Pages share the work.
            if not self.latest or self.latest.frame is not self.feed.newest:
                await asyncio.sleep(self._next_encoding - monotonic())
                self._next_encoding = monotonic() + 1 / MAX_RATE
                self.latest = await asyncio.to_thread(self._encode)
            return self.latest

    def _fresh_frame(self) -> Frame | None:
        feed, frame = self.feed, self.feed.newest
        silence = monotonic() - (frame.arrived if frame else feed.started)
        if silence > self.max_frame_age:
            raise VlmError(
                f'No frame of {feed.topic} has reached the console for {silence:.0f} s. '
                f'{feed.problem or "Check the camera driver and the network."}'
            )
        return frame

    def _encode(self) -> LivePicture | None:
        if not (frame := self.feed.newest):
            return None
        scene = Scene([frame.message], rotate=self.feed.settings.rotate)
        return LivePicture(frame, upright_jpeg(scene), Geometry.of(scene))
