"""Running the watches in the background: one job for those that are due on a camera."""

import math
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.answering import answer_all
from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.scheduler import Job
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.dispatch.watch import CachedResult, Watch, make_thumbnail
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import CanceledError, DeadlineError, VlmError
from axvlm_ros.frames import Rgb

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime


class Watches:
    def __init__(self, runtime: 'Runtime') -> None:
        self._runtime = runtime
        self.by_name = {name: Watch(name, runtime) for name in runtime.settings.watches}
        self.jobs: dict[Camera, WatchJob] = {}
        """Queued or running; a camera has one at most."""

    def tick(self) -> None:
        """Queue a job for the watches that are due, and turn unknown those that cannot see."""
        runtime = self._runtime
        for watch in self.by_name.values():
            try:
                runtime.ready_model()
                watch.camera.fresh_frame()
            except VlmError as error:
                watch.mark_run(-math.inf)  # It is due as soon as it can see again.
                watch.publish_unknown(str(error))
                continue
            if not watch.is_due:
                continue
            watch.mark_waiting()
            if watch.seconds_late > runtime.settings.timeout:
                watch.publish_unknown('Other requests have left it no time to run. Ask less often.')
            if watch.camera not in self.jobs:
                self.jobs[watch.camera] = job = WatchJob(runtime, watch.camera)
                runtime.scheduler.submit(job)

    def reset(self) -> None:
        """Start every watch afresh: unknown, false and due."""
        for job in list(self.jobs.values()):
            self._runtime.cancel(job)
        self.by_name = {name: Watch(name, self._runtime) for name in self.by_name}
        for watch in self.by_name.values():
            watch.publish_unknown(watch.reading.problem)

    def due_on(self, camera: Camera) -> list[Watch]:
        return [watch for watch in self.by_name.values() if watch.camera is camera and watch.is_due]


class WatchJob(Job):
    """Answers the watches that are due on one camera, from one frame and in one pass."""

    # Set by `prepare`.
    _settings: Settings
    _scene: Scene
    _time: float
    _results: dict[str, CachedResult | None]

    def __init__(self, runtime: 'Runtime', camera: Camera) -> None:
        super().__init__(runtime.clock.steady(), runtime.settings.timeout, background=True)
        self._runtime = runtime
        self._camera = camera

    def prepare(self) -> None:
        runtime = self._runtime
        self._settings, self._time = runtime.settings, runtime.clock.now
        self._scene = self._camera.scene(Query())
        self._results = {watch.name: watch.cached for watch in runtime.watches.due_on(self._camera)}

    def run(self, vlm: Vlm) -> list[Answer]:
        """Re-run the watches whose cached result is out of date; the new answers."""
        [picture] = self._scene.pictures()
        thumbnail = make_thumbnail(picture)
        names = [name for name in self._results if not self._is_cache_valid(name, thumbnail)]
        if not names:
            return []
        queries = [Query(self._settings.watch[name].question, yes_no=True) for name in names]
        answers = answer_all(vlm, self._scene, queries, self._settings, cancel=self.cancel)
        for name, answer in zip(names, answers, strict=True):
            self._results[name] = CachedResult(answer, self._time, thumbnail)
        return answers

    def _is_cache_valid(self, name: str, thumbnail: Rgb) -> bool:
        cached = self._results[name]
        return (
            cached is not None
            and cached.answer.question == self._settings.watch[name].question
            and self._time - cached.time < self._settings.watch_refresh
            and cached.is_same_scene(thumbnail)
        )

    def publish(self, result: list[Answer] | VlmError) -> None:
        watches = self._runtime.watches
        del watches.jobs[self._camera]
        if isinstance(result, VlmError):
            self._publish_failure(result)
            return
        try:
            self._camera.fresh_frame()
        except VlmError as error:  # The camera dropped out while the model ran.
            self._publish_failure(error)
            return
        for answer in result:
            self._runtime.listener.on_answer(answer, self._scene if answer.ok else None)
        for name, cached in self._results.items():
            if cached:
                watches.by_name[name].mark_run(self._time)
                watches.by_name[name].publish_result(cached)

    def _publish_failure(self, error: VlmError) -> None:
        if isinstance(error, CanceledError):
            return  # The watches stay due, and keep their readings.
        for watch in self._runtime.watches.due_on(self._camera):
            if not isinstance(error, DeadlineError):  # After a timeout it stays due, and late.
                watch.mark_run(self._runtime.clock.now)
            watch.publish_unknown(str(error))
