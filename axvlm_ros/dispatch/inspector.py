"""Decoding each camera's newest frame now and then, to find a blind camera before anyone asks."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.cameras import Camera, Inspection
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.errors import VlmError
from axvlm_ros.frames.history import Frame
from axvlm_ros.frames.video import VideoFrame

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime


class Inspector:
    """It has a worker of its own, so it goes on while the model loads or is busy."""

    def __init__(self, runtime: 'Runtime', worker: Worker) -> None:
        self._runtime = runtime
        self._worker = worker

    def inspect(self, then: Callable[[], None]) -> None:
        """Renew `Camera.inspection` where a watch or the health report needs it; call `then`."""
        runtime = self._runtime
        for camera in runtime.cameras.values():
            if frame := self._frame_to_inspect(camera):
                on_done = partial(self._on_inspected, camera, runtime.clock.now)
                self._worker.run(partial(_decode, camera.scene([frame])), on_done)
            else:
                camera.inspection = None
        self._worker.run(lambda: None, lambda _: then())

    def _frame_to_inspect(self, camera: Camera) -> Frame | None:
        frame = camera.history.newest
        if not frame or self._runtime.watches.on(camera):
            return frame
        if not self._runtime.listener.wants_health:
            return None
        if isinstance(frame.message, VideoFrame):  # An idle node must not decode the whole stream.
            key = frame.message.key_frame()
            return frame._replace(message=key) if key else None
        return frame

    def _on_inspected(self, camera: Camera, time: float, error: VlmError | None) -> None:
        if time <= self._runtime.clock.now:  # Or else time has jumped back meanwhile.
            camera.inspection = Inspection(time, str(error or ''))


def _decode(scene: Scene) -> None:
    scene.pictures()
