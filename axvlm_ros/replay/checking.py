"""`axvlm test`: specs -> the frames that they ask about -> outcomes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, NoFrameError, StaleFrameError, VlmError
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.looks import Answerer, Look, answers_to
from axvlm_ros.replay.outcomes import Outcome, Sample, Suite
from axvlm_ros.replay.reports.page import thumbnail
from axvlm_ros.replay.spec import Spec
from axvlm_ros.replay.views import View, choose_view


@dataclass
class _Stop:
    """A frame, and for each question about it, the checks and times that wait for the answer."""

    bag: Bag
    view: View
    number: int
    waiting: dict[Query, list[tuple[Outcome, float]]] = field(default_factory=dict)

    def look(self) -> Look:
        return Look(self.bag.frame(self.view.topic, self.number), self.view, tuple(self.waiting))


class CheckRun:
    """Making one opens every bag and finds every frame, so mistakes show before a model loads."""

    def __init__(self, specs: Sequence[Spec], settings: Settings, cleanup: ExitStack) -> None:
        self._settings = settings
        self._stops: list[_Stop] = []
        self._suites: list[Suite] = []
        bags: dict[Path, Bag] = {}
        for spec in specs:
            if (path := spec.bag.resolve()) not in bags:
                with _blamed_on(spec.bag_place):
                    bags[path] = cleanup.enter_context(Bag(spec.bag))
            self._plan(spec, bags[path])

    def __len__(self) -> int:
        """How many frames the model will see."""
        return len(self._stops)

    @property
    def views(self) -> set[View]:
        return {stop.view for stop in self._stops}

    def run(
        self,
        answerer: Answerer,
        *,
        thumbnails: bool = False,
        on_frame: Callable[[], object] = lambda: None,
    ) -> list[Suite]:
        looks = (stop.look() for stop in self._stops)
        with closing(answers_to(looks, self._settings, answerer)) as answered:
            for stop, answers in zip(self._stops, answered, strict=True):
                picture = thumbnail(stop.look()) if thumbnails else b''
                for waiting, answer in zip(stop.waiting.values(), answers, strict=True):
                    for outcome, seconds in waiting:
                        _judge(outcome, seconds, answer, picture)
                on_frame()
        for outcome in (outcome for suite in self._suites for outcome in suite.outcomes):
            outcome.samples.sort(key=lambda sample: sample.seconds)
        return self._suites

    def _plan(self, spec: Spec, bag: Bag) -> None:
        views: dict[tuple[str | None, str | None], View] = {}
        stops: dict[tuple[View, int], _Stop] = {}
        outcomes = []
        for check in spec.checks:
            with _blamed_on(check.place):
                if (named := (check.topic, check.camera)) not in views:
                    views[named] = choose_view(bag, self._settings, *named)
                # A span to the end of a cut bag goes one step into what is lost, and so fails.
                end = bag.duration + check.span.every * bag.has_lost_its_end
                view, times = views[named], check.span.times(end)
            outcomes.append(outcome := Outcome(check, view.topic))
            for seconds in times:
                try:
                    number = bag.locate(view.topic, seconds, self._settings.max_frame_age)
                except (NoFrameError, StaleFrameError) as error:
                    cause = NoFrameError(str(error)) if seconds > bag.duration else error
                    _judge(outcome, seconds, Answer.failed(cause, check.query.question))
                else:
                    stop = stops.setdefault((view, number), _Stop(bag, view, number))
                    stop.waiting.setdefault(check.query, []).append((outcome, seconds))
        self._stops += stops.values()
        self._suites.append(Suite(spec, outcomes, bag.warnings))


def _judge(outcome: Outcome, seconds: float, answer: Answer, picture: bytes = b'') -> None:
    fault = outcome.check.expectation.fault(answer) if answer.ok else answer.error
    outcome.samples.append(Sample(seconds, answer, fault, picture))


@contextmanager
def _blamed_on(place: str) -> Iterator[None]:
    try:
        yield
    except VlmError as error:
        raise BadRequestError(f'{place}: {error}') from error
