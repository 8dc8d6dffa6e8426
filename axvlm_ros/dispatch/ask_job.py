"""A request on its way to its answer. The methods are in the order in which they run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.answering import answer_all
from axvlm_ros.dispatch.conversations import Conversation
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.dispatch.listener import Requester
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.scene_cache import Reference, SceneCache
from axvlm_ros.dispatch.scheduler import Job
from axvlm_ros.dispatch.sentences import SentenceSplitter
from axvlm_ros.engine import Answer, Turn, Vlm
from axvlm_ros.engine.request import MAX_QUESTION_LENGTH
from axvlm_ros.errors import VlmError
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.history import Frame
from axvlm_ros.frames.messages import check_total_size
from axvlm_ros.frames.pixels import check_size

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime


class AskJob(Job[list[Answer]]):
    """A client's question, a caption, or a bag test's questions about one frame.

    The first query picks the frames, the conversation and the timeout. Text is streamed only
    when it is the only query.
    """

    # Set by `prepare`.
    _scene: Scene
    _history: Sequence[Turn]
    _time: float
    _max_reuse: float
    _scene_cache: SceneCache | None
    # Set by `prepare`, and by `run` if it reuses a scene: the frames that the model is given.
    _shown: Scene
    # Set by `run`, in a conversation: what the model was really asked.
    _wording: str

    def __init__(
        self, runtime: 'Runtime', queries: Sequence[Query], requester: Requester, background: bool
    ) -> None:
        self._runtime = runtime
        self._queries = queries
        self._first = queries[0]
        self._locates = any(query.locate for query in queries)
        self._requester = requester
        self._settings = runtime.settings
        self._conversations = runtime.conversations
        self._camera_name = ''
        self._uses_finder = False
        self._pinned_frames: list[Frame] | None = None
        self._started: float | None = None
        self._conversation: Conversation | None = None
        self._sentences = SentenceSplitter()
        self._is_spoken = requester.route in self._settings.sentence_from
        # A background job may be interrupted, so its sentences wait for its end.
        self._speaks_early = (
            self._is_spoken and self._first.is_free_text and len(queries) == 1 and not background
        )
        timeout = self._first.timeout or self._settings.timeout
        super().__init__(runtime.clock.steady(), timeout, background)

    def admit(self) -> None:
        runtime, first = self._runtime, self._first
        for query in self._queries:
            query.check(self._settings)
        for image in first.images:
            check_size(image.width, image.height)
        check_total_size(first.images)
        uses_camera = not first.images and not runtime.conversations.resume(first.conversation)
        if uses_camera:
            self._camera_name = runtime.camera(first.camera).name
        vlm = runtime.ready_model()
        if uses_camera:
            frames = runtime.camera(first.camera).pick(first)
            # A frame asked for by stamp may be gone by its turn; any other is best picked then.
            self._pinned_frames = frames if first.stamp else None
        if not self.background:
            runtime.scheduler.check_room(self._settings.queue_size)
        if first.locate and not vlm.locates:
            self._uses_finder = True
            runtime.finder_loader.load(vlm.finder)

    def is_ready(self) -> bool:
        return not (self._uses_finder and self._runtime.finder_loader.is_loading)

    def prepare(self) -> None:
        clock = self._runtime.clock
        self._started = clock.steady()
        self._conversations = self._runtime.conversations
        earlier = self._conversations.resume(self._first.conversation)
        self._conversation = earlier or Conversation(self._pick_scene(), clock.now)
        self._scene = self._conversation.scene_at(clock.now)
        self._history, self._shown = self._conversation.turns, self._conversation.shown
        if earlier and self._locates:  # A box is in the pixels of the frame that the header names.
            self._shown = self._scene
        self._time, self._max_reuse = clock.now, self._runtime.settings.scene_reuse
        self._scene_cache = self._runtime.scene_cache if not earlier and self._may_reuse() else None

    def _may_reuse(self) -> bool:
        """Only for a camera's newest frame, and not where the answer is a place in its pixels."""
        first = self._first
        wants_exact_frames = first.images or first.stamp or first.frame_count > 1
        return bool(self._max_reuse) and not (wants_exact_frames or self._locates)

    def _pick_scene(self) -> Scene:
        if self._first.images:
            return Scene(self._first.images, roi=self._first.roi)
        camera = self._runtime.camera(self._first.camera)
        return camera.scene(self._pinned_frames or camera.pick(self._first), self._first.roi)

    def run(self, vlm: Vlm) -> list[Answer]:
        if self._first.conversation:
            self._wording = vlm.wording(self._first.request(self._settings))
        wants_pieces = self._requester.wants_pieces or self._speaks_early
        return answer_all(
            vlm,
            self._scene,
            self._queries,
            self._settings,
            cancel=self.cancel,
            history=self._history,
            on_piece=self._post_piece if wants_pieces and len(self._queries) == 1 else None,
            decode=self._decode,
        )

    def _decode(self) -> list[Rgb]:
        if not self._scene_cache:
            return self._shown.pictures()
        newest = Reference.of(self._shown, self._time)
        reference = self._scene_cache.reference_for(newest, self._max_reuse)
        self._shown = reference.scene
        return [reference.picture]

    def _post_piece(self, piece: str) -> None:
        self._runtime.worker.post(partial(self._publish_piece, piece))

    def _publish_piece(self, piece: str) -> None:
        if self.finished is not None:
            return
        self._requester.on_piece(piece)
        if self._speaks_early:
            self._speak(self._sentences.push(piece))

    def _speak(self, sentences: list[str]) -> None:
        for sentence in sentences:
            self._runtime.listener.on_sentence(sentence)

    def publish(self, result: list[Answer] | VlmError) -> None:
        started = self._runtime.clock.steady() if self._started is None else self._started
        if isinstance(result, VlmError):
            result = [self._failure(query, result) for query in self._queries]
        for query, answer in zip(self._queries, result, strict=True):
            answer.usage.queue_time = started - self.created
            try:
                self._publish_answer(query, answer)
            finally:
                self._requester.on_answer(answer)

    def _failure(self, query: Query, error: VlmError) -> Answer:
        question = query.asked(self._settings)[:MAX_QUESTION_LENGTH]
        answer = Answer.failed(error, question, self._camera_name)
        return replace(answer, header=self._scene.header) if self._conversation else answer

    def _publish_answer(self, query: Query, answer: Answer) -> None:
        listener = self._runtime.listener
        if answer.ok and self._conversation and query.conversation:
            turn = Turn(self._wording, answer.text)
            conversation = self._conversation
            if self._scene_cache and self._shown is not conversation.scene:
                conversation = replace(conversation, reference=self._shown)
            self._conversations.extend(query.conversation, conversation, turn)
        if answer.ok and query.is_free_text:
            if self._is_spoken:
                unspoken = '' if self._speaks_early else answer.text
                self._speak(self._sentences.push(unspoken) + self._sentences.flush())
            listener.on_description(answer.text)
        listener.on_answer(answer, self._scene if answer.ok else None)
        listener.on_evidence(self._evidence(query, answer))

    def _evidence(self, query: Query, answer: Answer) -> Evidence:
        if not answer.ok or not self._conversation:
            return Evidence(answer, self._requester.route)
        return Evidence(
            answer,
            self._requester.route,
            self._shown,
            unsure=query.is_decision and not answer.choice,
            frame_count=len(self._scene.messages),
            earlier_turns=len(self._history),
            age=self._conversation.scene_at(self._runtime.clock.now).age,
            yes_no=query.yes_no,
            json_schema=query.json_schema,
            locate=query.locate,
            max_tokens=query.max_tokens or self._settings.max_tokens,
            min_score=self._settings.finder_min_score,
        )
