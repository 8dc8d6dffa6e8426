"""Asking one model every wording about every frame, through the node's own runtime."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace

import numpy as np

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.replay.executors import LocalExecutor, run_tasks
from axvlm_ros.replay.expectations import probability_of
from axvlm_ros.replay.tuning.frames import LabelledFrame
from axvlm_ros.replay.tuning.groups import Floats

_TRIAL_FRAMES = 10  # A model with no probability for any of these is not asked about the rest.
_NO_PROBABILITY = (
    'The server gave no probability. Thresholds need one: use a server with logprobs, '
    'or a local model.'
)


@dataclass
class Scores:
    question: str
    model: str
    probabilities: Floats
    """Of yes, for each frame; NaN where there is none."""
    problem: str = ''
    """The cause of the first NaN."""


def check_wordings(questions: Sequence[str], settings: Settings) -> None:
    for question in questions:
        if not question:
            raise BadRequestError('A --question is empty. Give a yes/no question, in quotes.')
        Query(question, yes_no=True).check(settings)


def score(
    frames: Sequence[LabelledFrame],
    questions: Sequence[str],
    settings: Settings,
    on_frame: Callable[[], object] = lambda: None,
) -> list[Scores]:
    """Loads `settings.model` and frees it. Its failure is not raised, but is the `problem`."""
    # In one pass, a wording's probabilities would depend a little on the others.
    settings = replace(settings, pack_questions=False)
    scores = [Scores(each, settings.model, np.full(len(frames), np.nan)) for each in questions]
    tasks = (
        replace(each.task(), queries=tuple(Query(q, yes_no=True, roi=each.roi) for q in questions))
        for each in (frame.planned for frame in frames)
    )
    try:
        with ExitStack() as cleanup:
            answered = run_tasks(tasks, settings, LocalExecutor(cleanup), strict=False)
            for number, answers in enumerate(cleanup.enter_context(closing(answered))):
                for own, answer in zip(scores, answers, strict=True):
                    if (probability := probability_of('yes', answer)) is None:
                        own.problem = own.problem or answer.error or _NO_PROBABILITY
                    else:
                        own.probabilities[number] = probability
                on_frame()
                is_trial_over = number + 1 == _TRIAL_FRAMES
                if is_trial_over and all(np.isnan(own.probabilities).all() for own in scores):
                    break
    except VlmError as error:
        for own in scores:  # The frames that it got to are no fair sample.
            own.probabilities[:], own.problem = np.nan, str(error)
    return scores
