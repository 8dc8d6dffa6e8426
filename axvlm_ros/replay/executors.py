"""Questions about recorded frames, and the executor that answers them in this process."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from axvlm_ros.dispatch import Query, Scene, Settings, answer_all
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import BadFrameError, ModelError, Status
from axvlm_ros.loading import load
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding

_FRAME_STATUSES = (Status.OK, Status.BAD_FRAME, Status.BAD_REQUEST)


@dataclass(frozen=True)
class FrameTask:
    """One frame and its questions. It is self-contained, so a Dask worker needs no bag."""

    frame: BagFrame
    binding: CameraBinding
    queries: tuple[Query, ...]

    def scene(self) -> Scene:
        return Scene([self.frame.message()], self.binding.camera, self.binding.rotate)

    def failed(self, error: BadFrameError) -> list[Answer]:
        return [Answer.failed(error, query.question, self.binding.camera) for query in self.queries]


Executor = Callable[[Iterable[FrameTask], Settings], Generator[list[Answer], None, None]]
"""Gives each task's answers, in order: in this process, on a cluster or through a node."""


def answer_locally(
    tasks: Iterable[FrameTask], settings: Settings
) -> Generator[list[Answer], None, None]:
    """The model is loaded for the first task, so a run with nothing left to do loads none."""
    with ExitStack() as cleanup:
        vlm: Vlm | None = None
        for task in tasks:
            vlm = vlm or cleanup.enter_context(load(settings.model, **settings.options))
            yield answer_task(vlm, task, settings)


def answer_task(vlm: Vlm, task: FrameTask, settings: Settings) -> list[Answer]:
    """The node's own path, with empty caches: no result depends on what was asked before."""
    try:
        scene = task.scene()
    except BadFrameError as error:
        return task.failed(error)
    vlm.forget()
    return answer_all(vlm, scene, task.queries, settings)


def run_tasks(
    tasks: Iterable[FrameTask], settings: Settings, executor: Executor
) -> Generator[list[Answer], None, None]:
    """Each task's answers, with seeded sampling.

    A model failure is raised, not returned: it says nothing about the frame.
    """
    with closing(executor(tasks, replace(settings, seed=max(settings.seed, 0)))) as answered:
        for answers in answered:
            for answer in answers:
                if answer.status not in _FRAME_STATUSES:
                    raise ModelError(answer.error)
            yield answers
