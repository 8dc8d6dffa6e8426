"""Questions about recorded frames, and the executor that answers them in this process."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from axvlm_ros.dispatch import Query, Scene, Settings
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.dispatch.settings import CameraSettings
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import BadFrameError, NoAnswerError
from axvlm_ros.loading import load
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.simulation import Simulation, raise_model_failure


@dataclass(frozen=True)
class FrameTask:
    """One frame and its questions. It is self-contained, so a Dask worker needs no bag."""

    frame: BagFrame
    binding: CameraBinding
    queries: tuple[Query, ...]

    def scene(self) -> Scene:
        return self.binding.scene(self.frame.message())

    def failed(self, error: BadFrameError) -> list[Answer]:
        return [Answer.failed(error, query.question, self.binding.camera) for query in self.queries]


Executor = Callable[[Iterable[FrameTask], Settings], Generator[list[Answer], None, None]]
"""Gives each task's answers, in order: in this process, on a cluster or through a node."""


class LocalExecutor:
    """Loads the model at first use, so a run with nothing left to do loads none.

    `cleanup` frees it.
    """

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._vlm: Vlm | None = None

    def model(self, settings: Settings) -> Vlm:
        if self._vlm is None:
            self._vlm = self._cleanup.enter_context(load(settings.model, **settings.options))
        return self._vlm

    def __call__(
        self, tasks: Iterable[FrameTask], settings: Settings
    ) -> Generator[list[Answer], None, None]:
        for task in tasks:
            yield answer_task(self.model(settings), task, settings)


def run_tasks(
    tasks: Iterable[FrameTask], settings: Settings, executor: Executor, *, strict: bool = True
) -> Generator[list[Answer], None, None]:
    """Each task's answers, with seeded sampling. A model failure is raised.

    Without `strict`, a frame that the model refuses or says nothing about is no such failure.
    """
    times: deque[float] = deque()  # The executor may read ahead.

    def timed() -> Iterator[FrameTask]:
        for task in tasks:
            times.append(task.frame.seconds)
            yield task

    with closing(executor(timed(), replace(settings, seed=max(settings.seed, 0)))) as answered:
        for answers in answered:
            judged = [a for a in answers if strict or not a.error.startswith(NoAnswerError.OPENING)]
            raise_model_failure(judged, times.popleft() if times else None)
            yield answers


def answer_task(vlm: Vlm, task: FrameTask, settings: Settings) -> list[Answer]:
    """Ask a new runtime that has only this frame, so no result depends on another frame."""
    try:
        message = task.frame.message()
    except BadFrameError as error:
        return task.failed(error)
    name, binding = task.binding.camera, task.binding
    camera = CameraSettings(binding.topic, **binding.parameters)
    alone = replace(settings, cameras=(name,), camera={name: camera}, watches=(), caption_period=0)
    alone = replace(alone, sentence_from=())  # Unspoken text can still be found to be reasoning.
    alone = replace(alone, scene_reuse=0)  # No second frame will come to be compared.
    collector = _AnswerCollector()
    with closing(Simulation(alone, vlm, collector, strict=False)) as simulation:
        simulation.receive(0.0, name, message)
        simulation.runtime.ask(task.queries)
        simulation.run_until(0.0)
    return collector.answers


class _AnswerCollector(Listener):
    def __init__(self) -> None:
        self.answers: list[Answer] = []

    def on_answer(self, answer: Answer, scene: Scene | None) -> None:
        self.answers.append(answer)
