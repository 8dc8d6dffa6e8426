"""`axvlm test`: specs -> the frames that they ask about -> outcomes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, NoFrameError, StaleFrameError, VlmError
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bindings import CameraBinding, bind_camera
from axvlm_ros.replay.executors import Executor, FrameTask, run_tasks
from axvlm_ros.replay.outcomes import Outcome, Sample, Suite
from axvlm_ros.replay.reports.page import thumbnail
from axvlm_ros.replay.spec import Spec


@dataclass
class _PlannedFrame:
    """A frame, and for each question about it, the checks and times that wait for the answer."""

    bag: Bag
    binding: CameraBinding
    number: int
    waiting: dict[Query, list[tuple[Outcome, float]]] = field(default_factory=dict)

    def task(self) -> FrameTask:
        return FrameTask(
            self.bag.frame(self.binding.topic, self.number), self.binding, tuple(self.waiting)
        )


class CheckRun:
    """Creating one opens every bag and finds every frame, so mistakes show before a model loads."""

    def __init__(self, specs: Sequence[Spec], settings: Settings, cleanup: ExitStack) -> None:
        self._settings = settings
        self._frames: list[_PlannedFrame] = []
        self._suites: list[Suite] = []
        bags: dict[Path, Bag] = {}
        for spec in specs:
            if (path := spec.bag.resolve()) not in bags:
                with _errors_at(spec.bag_location):
                    bags[path] = cleanup.enter_context(Bag(spec.bag))
            self._plan(spec, bags[path])

    def __len__(self) -> int:
        """How many frames the model will see."""
        return len(self._frames)

    @property
    def bindings(self) -> set[CameraBinding]:
        return {planned.binding for planned in self._frames}

    def run(
        self,
        executor: Executor,
        *,
        thumbnails: bool = False,
        on_frame: Callable[[], object] = lambda: None,
    ) -> list[Suite]:
        tasks = (planned.task() for planned in self._frames)
        with closing(run_tasks(tasks, self._settings, executor)) as answered:
            for planned, answers in zip(self._frames, answered, strict=True):
                picture = thumbnail(planned.task()) if thumbnails else b''
                for waiting, answer in zip(planned.waiting.values(), answers, strict=True):
                    for outcome, seconds in waiting:
                        _add_sample(outcome, seconds, answer, picture)
                on_frame()
        for outcome in (outcome for suite in self._suites for outcome in suite.outcomes):
            outcome.samples.sort(key=lambda sample: sample.seconds)
        return self._suites

    def _plan(self, spec: Spec, bag: Bag) -> None:
        bindings: dict[tuple[str | None, str | None], CameraBinding] = {}
        frames: dict[tuple[CameraBinding, int], _PlannedFrame] = {}
        outcomes = []
        for check in spec.checks:
            with _errors_at(check.location):
                if (named := (check.topic, check.camera)) not in bindings:
                    bindings[named] = bind_camera(bag, self._settings, *named)
                # A span to the end of a cut bag goes one step into what is lost, and so fails.
                end = bag.duration + check.span.every * bag.is_truncated
                binding, times = bindings[named], check.span.times(end)
            outcomes.append(outcome := Outcome(check, binding.topic))
            for seconds in times:
                try:
                    number = bag.locate(binding.topic, seconds, self._settings.max_frame_age)
                except (NoFrameError, StaleFrameError) as error:
                    cause = NoFrameError(str(error)) if seconds > bag.duration else error
                    _add_sample(outcome, seconds, Answer.failed(cause, check.query.question))
                else:
                    planned = frames.setdefault(
                        (binding, number), _PlannedFrame(bag, binding, number)
                    )
                    planned.waiting.setdefault(check.query, []).append((outcome, seconds))
        self._frames += frames.values()
        self._suites.append(Suite(spec, outcomes, bag.warnings))


def _add_sample(outcome: Outcome, seconds: float, answer: Answer, picture: bytes = b'') -> None:
    mismatch = outcome.check.expectation.mismatch(answer) if answer.ok else answer.error
    outcome.samples.append(Sample(seconds, answer, mismatch, picture))


@contextmanager
def _errors_at(location: str) -> Iterator[None]:
    try:
        yield
    except VlmError as error:
        raise BadRequestError(f'{location}: {error}') from error
