"""The unit of work: one recorded frame, and everything that is asked about it."""

from collections.abc import Callable, Generator, Iterable
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

from axvlm_ros.dispatch import Query, Scene, Settings, answer_all
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import BadFrameError, ModelError, Status
from axvlm_ros.loading import load
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.views import View

_ABOUT_THE_FRAME = (Status.OK, Status.BAD_FRAME, Status.BAD_REQUEST)


@dataclass(frozen=True)
class Look:
    """It holds all that it needs, so a machine that answers it needn't see the bag."""

    frame: BagFrame
    view: View
    queries: tuple[Query, ...]

    def scene(self) -> Scene:
        return Scene([self.frame.message()], self.view.camera, self.view.rotate)

    def refused(self, error: BadFrameError) -> list[Answer]:
        return [Answer.failed(error, query.question, self.view.camera) for query in self.queries]


Answerer = Callable[[Iterable[Look], Settings], Generator[list[Answer], None, None]]
"""Gives each look's answers, in order: in this process, on a cluster or through a node."""


def answer_here(looks: Iterable[Look], settings: Settings) -> Generator[list[Answer], None, None]:
    """The model is loaded for the first look, so a run with nothing left to do loads none."""
    with ExitStack() as cleanup:
        vlm: Vlm | None = None
        for look in looks:
            vlm = vlm or cleanup.enter_context(load(settings.model, **settings.options))
            yield answer_look(vlm, look, settings)


def answer_look(vlm: Vlm, look: Look, settings: Settings) -> list[Answer]:
    """The node's own path, from a clean slate: no result depends on what was asked before."""
    try:
        scene = look.scene()
    except BadFrameError as error:
        return look.refused(error)
    vlm.forget()
    return answer_all(vlm, scene, look.queries, settings)


def answers_to(
    looks: Iterable[Look], settings: Settings, answerer: Answerer
) -> Generator[list[Answer], None, None]:
    """Sampling is always seeded. A model that fails ends the run: that says nothing of a frame."""
    with closing(answerer(looks, replace(settings, seed=max(settings.seed, 0)))) as answered:
        for answers in answered:
            for answer in answers:
                if answer.status not in _ABOUT_THE_FRAME:
                    raise ModelError(answer.error)
            yield answers
