"""Where questions come in and answers go out: the node's behaviour, without ROS."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any

from axvlm_ros.dispatch.answering import answer_all, as_vlm_error
from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.conversations import Conversation, Conversations
from axvlm_ros.dispatch.dispatcher import Dispatcher, Job
from axvlm_ros.dispatch.model import Model
from axvlm_ros.dispatch.outlet import Outlet
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.sentences import Sentences
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.engine import Answer, Cancel, Turn, Vlm
from axvlm_ros.engine.request import MAX_QUESTION_LENGTH
from axvlm_ros.errors import BusyError, CanceledError, NotReadyError, VlmError
from axvlm_ros.frames.history import Frame
from axvlm_ros.frames.pixels import check_size


class Desk:
    """Every method is called on one thread: the one that the worker posts to."""

    def __init__(
        self, settings: Settings, worker: Worker, outlet: Outlet, now: Callable[[], float]
    ) -> None:
        self.settings = settings
        self.worker = worker
        self.outlet = outlet
        self.now = now
        self.model = Model(worker)
        self.dispatcher = Dispatcher(worker)
        self.conversations = Conversations()
        self.cameras = {name: Camera(name, lambda: self.settings, now) for name in settings.cameras}
        self._active = False

    def activate(self) -> None:
        self._active = True

    def deactivate(self) -> None:
        self._active = False
        self.dispatcher.stop_all(CanceledError('The node stopped before it had answered.'))

    def forget(self) -> None:
        """Drop every frame, as after a jump in time."""
        self.conversations = Conversations()  # An answer under way goes into the old ones.
        for camera in self.cameras.values():
            camera.history.clear()

    def ready(self) -> Vlm:
        """The model, or the error that any request gets now."""
        vlm = self.model.ready()
        if not self._active:
            raise NotReadyError('The node is inactive. Activate it.')
        return vlm

    def camera(self, asked: str) -> Camera:
        return self.cameras[self.settings.camera_name(asked)]

    def ask(
        self,
        query: Query,
        on_answer: Callable[[Answer], object] | None = None,
        on_piece: Callable[[str], object] | None = None,
        *,
        background: bool = False,
    ) -> Job[Any]:
        """Take a question. `on_answer` is called exactly once, perhaps before this returns."""
        ticket = _Ticket(self, query, on_answer, on_piece, background)
        try:
            ticket.admit()
        except Exception as error:
            self.dispatcher.stop(ticket.job, as_vlm_error(error))
        else:
            self.dispatcher.submit(ticket.job)
        return ticket.job

    def cancel(self, job: Job[Any]) -> None:
        self.dispatcher.stop(job, CanceledError('The client canceled the request.'))


class _Ticket:
    """One question on its way from the desk to its answer."""

    def __init__(
        self,
        desk: Desk,
        query: Query,
        on_answer: Callable[[Answer], object] | None,
        on_piece: Callable[[str], object] | None,
        background: bool,
    ) -> None:
        self._desk = desk
        self._query = query
        self._settings = desk.settings
        self._on_answer = on_answer
        self._on_piece = on_piece
        self._sentences = Sentences()
        self._conversations = desk.conversations
        self._camera = ''
        self._pinned: list[Frame] | None = None
        self._talk: Conversation | None = None
        self._started: float | None = None
        timeout = query.timeout or desk.settings.timeout
        self.job = Job(self._prepare, self._finish, timeout, background)

    def admit(self) -> None:
        """Raise whatever need not wait for its turn."""
        desk, query = self._desk, self._query
        query.check(self._settings)
        for image in query.images:
            check_size(image.width, image.height)
        uses_camera = not query.images and not desk.conversations.get(query.conversation)
        if uses_camera:
            self._camera = desk.camera(query.camera).name
        desk.ready()
        if uses_camera:
            picked = desk.camera(query.camera).pick(query)
            # A frame asked for by stamp may be gone by its turn; any other is best picked then.
            self._pinned = picked if query.stamp else None
        if not self.job.background and desk.dispatcher.waiting >= self._settings.queue_size:
            raise BusyError(
                f'{desk.dispatcher.waiting} requests are waiting. Ask later, or raise queue_size.'
            )

    def _prepare(self, cancel: Cancel) -> Callable[[], list[Answer]]:
        desk, query = self._desk, self._query
        self._started = monotonic()
        now = desk.now()
        self._conversations = desk.conversations
        self._talk = desk.conversations.get(query.conversation) or Conversation(self._scene(), now)
        wanted = self._on_piece or query.is_free_text
        return partial(
            answer_all,
            desk.ready(),
            self._talk.scene_at(now),
            [query],
            self._settings,
            cancel=cancel,
            history=self._talk.turns,
            on_piece=(lambda piece: desk.worker.post(partial(self._say, piece)))
            if wanted
            else None,
        )

    def _scene(self) -> Scene:
        if self._query.images:
            return Scene(self._query.images, roi=self._query.roi)
        return self._desk.camera(self._query.camera).scene(self._query, self._pinned)

    def _say(self, piece: str) -> None:
        if self.job.finished:
            return
        if self._on_piece:
            self._on_piece(piece)
        for sentence in self._sentences.push(piece) if self._query.is_free_text else ():
            self._desk.outlet.sentence(sentence)

    def _finish(self, result: list[Answer] | VlmError) -> None:
        answer = self._failure(result) if isinstance(result, VlmError) else result[0]
        answer.usage.queue_time = (self._started or monotonic()) - self.job.submitted
        try:
            self._publish(answer)
        finally:
            if self._on_answer:
                self._on_answer(answer)
            del self.job.prepare, self.job.finish  # A cycle, which would hold on to the frames.

    def _failure(self, error: VlmError) -> Answer:
        question = self._query.asked(self._settings)[:MAX_QUESTION_LENGTH]
        answer = Answer.failed(error, question, self._camera)
        return replace(answer, header=self._talk.scene.header) if self._talk else answer

    def _publish(self, answer: Answer) -> None:
        desk, query, talk = self._desk, self._query, self._talk
        if answer.ok and talk and query.conversation:
            turn = Turn(query.request(self._settings).wording, answer.text)
            self._conversations.extend(query.conversation, talk, turn)
        if answer.ok and query.is_free_text:
            for sentence in self._sentences.flush():
                desk.outlet.sentence(sentence)
            desk.outlet.description(answer.text)
        desk.outlet.answer(answer, talk.scene if talk and answer.ok else None)
