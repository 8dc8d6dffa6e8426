"""A find on its way to its sightings. The methods are in the order in which they run."""

from typing import TYPE_CHECKING

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.dispatch.finding import Findings, FindQuery, find_all, find_question
from axvlm_ros.dispatch.findings_job import FindingsJob, OnFindings
from axvlm_ros.dispatch.frame_picker import FramePicker
from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.sentences import SentenceSplitter
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import DeadlineError, VlmError

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime


class FindJob(FindingsJob):
    """It shares the queue, and the worker, with the questions."""

    # Set by `admit`.
    _camera: Camera
    _picker: FramePicker
    # Set by `prepare`.
    _scene: Scene
    _scene_time: float
    _placement: Placement

    def __init__(self, runtime: 'Runtime', query: FindQuery, on_done: OnFindings) -> None:
        super().__init__(runtime, query.timeout, on_done)
        self._query = query

    def admit(self) -> None:
        runtime = self._runtime
        self._query.check()
        self._camera = runtime.camera(self._query.camera)
        vlm = runtime.ready_model()
        self._camera.fresh_frame()
        runtime.scheduler.check_room(self._settings.queue_size)
        self._picker = FramePicker(runtime, self._camera, self._query.target_frame)
        runtime.feeds.request(self._camera.name)
        runtime.finder_loader.load(None if vlm.finds else vlm.finder)

    def is_ready(self) -> bool:
        """It waits for the finder, and briefly for depth and transforms."""
        try:
            if not self._picker.can_wait():
                return True
            return not (self._runtime.finder_loader.is_loading or self._awaits_sensors())
        except Exception:  # `prepare` raises it again, and then it ends this job alone.
            return True

    def _awaits_sensors(self) -> bool:
        runtime = self._runtime
        runtime.feeds.request(self._camera.name)  # Again, as its turn may have been long in coming.
        runtime.feeds.poll()
        has_time = runtime.clock.steady() - self.created < self.timeout / 2  # Half is the model's.
        return has_time and self._picker.should_wait()

    def prepare(self) -> None:
        """The placement is taken now: the robot moves on while the model runs."""
        frame, self._placement = self._picker.pick()
        self._scene, self._scene_time = self._camera.scene([frame]), self._runtime.clock.now

    def run(self, vlm: Vlm) -> Findings:
        things = self._query.things
        return find_all(vlm, self._scene, self._placement, things, self._settings, self.cancel)

    def publish(self, result: Findings | VlmError) -> None:
        if isinstance(result, DeadlineError) and self._runtime.finder_loader.is_loading:
            result = DeadlineError(
                f'There was no answer within {self.timeout:g} s: the finder is still loading, '
                'and its first use downloads it. Ask again soon.'
            )
        try:
            if isinstance(result, Findings):
                self._announce(result)
        finally:
            super().publish(result)

    def _announce(self, findings: Findings) -> None:
        runtime, listener = self._runtime, self._runtime.listener
        runtime.finder_health.note(self._camera, self._query, self._placement, findings)
        if not self._query.things:
            if 'find' in self._settings.sentence_from:
                splitter = SentenceSplitter()
                for sentence in splitter.push(findings.summary) + splitter.flush():
                    listener.on_sentence(sentence)
            listener.on_description(findings.summary)
        listener.on_findings(findings, self._query.things, self._scene)
        listener.on_evidence(self._evidence(findings))

    def _evidence(self, findings: Findings) -> Evidence:
        scene, things = self._scene, tuple(self._query.things)
        answer = Answer(
            header=scene.header,
            camera=scene.camera,
            question=find_question(things),
            text=findings.summary,
            frame_age=scene.age,
        )
        return Evidence(
            answer,
            'find',
            scene,
            age=scene.aged(self._runtime.clock.now - self._scene_time).age,
            things=things,
            sightings=findings.sightings,
            min_score=self._settings.finder_min_score,
        )
