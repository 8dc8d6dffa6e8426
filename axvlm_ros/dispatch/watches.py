"""Running the watches in the background: one job for those that are due on a camera."""

import math
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.answering import answer_all
from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.scene_cache import Reference, SceneCache
from axvlm_ros.dispatch.scheduler import Job
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.dispatch.watch import CachedResult, Reading, Watch
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import BadFrameError, CanceledError, DeadlineError, VlmError
from axvlm_ros.frames.change import is_unchanged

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
                watch.check_can_run()
            except VlmError as error:
                watch.mark_run(-math.inf)  # It is due as soon as it can see again.
                watch.publish_unknown(str(error))
                continue
            if watch.cached:
                watch.withdraw_if_untrusted()
            if not watch.is_due:
                continue
            watch.mark_waiting()
            if watch.seconds_late > runtime.settings.timeout:
                watch.publish_unknown('Other requests have left it no time to run. Ask less often.')
            if watch.camera not in self.jobs:
                self.jobs[watch.camera] = job = WatchJob(runtime, watch.camera)
                runtime.scheduler.submit(job)

    def follow_settings(self) -> None:
        """Add and remove watches, and start afresh each that is about something else now."""
        names, listener = self._runtime.settings.watches, self._runtime.listener
        for name in self.by_name.keys() - names:
            listener.on_reading(name, Reading(None, problem='It was removed.'))
            del self.by_name[name]
        listener.on_watches(names)
        for name in names:
            if name not in self.by_name or self.by_name[name].has_new_subject:
                self._start_afresh(name)

    def reset(self) -> None:
        for job in list(self.jobs.values()):
            self._runtime.cancel(job)
        for name in self.by_name:
            self._start_afresh(name)

    def on(self, camera: Camera) -> list[Watch]:
        """The watches that have a question for that camera."""
        return [w for w in self.by_name.values() if w.camera is camera and w.settings.question]

    def due_on(self, camera: Camera) -> list[Watch]:
        return [watch for watch in self.on(camera) if watch.is_due]

    def _start_afresh(self, name: str) -> None:
        """Unknown, false and due. A job under way has the old watch, and publishes nothing."""
        self.by_name[name] = watch = Watch(name, self._runtime)
        watch.publish_unknown(watch.reading.problem)


class WatchJob(Job[list[Answer]]):
    """Answers the watches that are due on one camera, from one frame and in one pass."""

    # Set by `prepare`.
    _settings: Settings
    _scene: Scene
    _scene_cache: SceneCache
    _time: float
    # Set by `run`, if it asks the model: the frame that it was given.
    _shown: Scene

    def __init__(self, runtime: 'Runtime', camera: Camera) -> None:
        super().__init__(runtime.clock.steady(), runtime.settings.timeout, background=True)
        self._runtime = runtime
        self._camera = camera
        self._results: dict[Watch, CachedResult | None] = {}

    def is_overdue(self) -> bool:
        return any(watch.is_overdue for watch in self._runtime.watches.due_on(self._camera))

    def prepare(self) -> None:
        runtime = self._runtime
        self._settings, self._time = runtime.settings, runtime.clock.now
        self._scene = self._camera.scene([self._camera.fresh_frame()])
        self._scene_cache = runtime.scene_cache
        self._results = {watch: watch.cached for watch in runtime.watches.due_on(self._camera)}

    def run(self, vlm: Vlm) -> list[Answer]:
        """Re-run the watches whose cached result is out of date; the new answers."""
        settings, newest = self._settings, Reference.of(self._scene, self._time)
        watches = [watch for watch in self._results if not self._is_cache_valid(watch, newest)]
        if not watches:
            return []
        shown = self._scene_cache.reference_for(newest, settings.scene_reuse)
        self._shown = shown.scene
        queries = [Query(settings.watch[w.name].question, yes_no=True) for w in watches]
        answers = answer_all(
            vlm, self._scene, queries, settings, cancel=self.cancel, decode=lambda: [shown.picture]
        )
        for watch, answer in zip(watches, answers, strict=True):
            self._results[watch] = CachedResult(answer, self._time, shown.signature, shown.time)
        return answers

    def _is_cache_valid(self, watch: Watch, newest: Reference) -> bool:
        """A result may come from a reused picture. Neither the two ages nor two changes add up."""
        cached, refresh = self._results[watch], self._settings.watch_refresh
        return (
            cached is not None
            and self._time - cached.time < refresh
            and self._time - cached.picture_time < max(refresh, self._settings.scene_reuse)
            and is_unchanged(cached.signature, newest.signature)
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
        for watch in watches.on(self._camera):
            if cached := self._results.get(watch):
                state_before = watch.state
                watch.mark_run(self._time)
                watch.publish_result(cached, self._time)
                if any(answer is cached.answer for answer in result):
                    self._publish_evidence(watch, cached.answer, watch.state != state_before)

    def _publish_evidence(self, watch: Watch, answer: Answer, has_changed: bool) -> None:
        evidence = Evidence(
            answer,
            'watch',
            self._shown if answer.ok else None,
            unsure=answer.ok and watch.verdict_of(answer) is None,
            age=self._scene.aged(self._runtime.clock.now - self._time).age,
            yes_no=True,
            watch=watch.name,
            watch_changed=has_changed,
            on_above=watch.settings.on_above,
            off_below=watch.settings.off_below,
        )
        self._runtime.listener.on_evidence(evidence)

    def _publish_failure(self, error: VlmError) -> None:
        for watch in self._runtime.watches.due_on(self._camera):
            if isinstance(error, CanceledError):
                watch.was_interrupted = True  # It stays due, and keeps its reading.
                continue
            if not isinstance(error, DeadlineError):  # After a timeout it stays due, and late.
                bad_frame = isinstance(error, BadFrameError)
                watch.mark_run(self._runtime.clock.now, bad_frame=bad_frame)
            watch.publish_unknown(str(error))
