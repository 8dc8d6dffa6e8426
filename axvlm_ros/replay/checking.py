"""`axvlm test`: specs -> the frames to ask about and the watches to run -> outcomes."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, NoFrameError, StaleFrameError, VlmError
from axvlm_ros.replay.bag_sensors import BagSensors
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bindings import CameraBinding, bind_camera
from axvlm_ros.replay.executors import Executor, FrameTask, LocalExecutor, run_tasks
from axvlm_ros.replay.expectations import ExpectedState, ExpectedThings
from axvlm_ros.replay.outcomes import Outcome, Suite
from axvlm_ros.replay.reports.thumbnails import thumbnail
from axvlm_ros.replay.search.checks import FindExecutor, FindTask, find_offline, run_finds
from axvlm_ros.replay.spec import Check, Spec
from axvlm_ros.replay.watching import WatchRun


@dataclass
class _PlannedFrame:
    """A frame, and for each question about it, the checks and times that wait for the answer."""

    bag: Bag
    binding: CameraBinding
    number: int
    waiting: dict[Query, list[tuple[Outcome, float]]] = field(default_factory=dict)

    def task(self) -> FrameTask:
        frame = self.bag.frame(self.binding.topic, self.number)
        return FrameTask(frame, self.binding, tuple(self.waiting))


class _Plan:
    """The work for one spec. Its checks share frames and playbacks where they can."""

    def __init__(self, spec: Spec, bag: Bag, settings: Settings) -> None:
        self.frames: dict[tuple[CameraBinding, int], _PlannedFrame] = {}
        self.finds: dict[tuple[CameraBinding, int, BagSensors | None], FindTask] = {}
        self.watch_runs: dict[tuple[frozenset[CameraBinding], float], WatchRun] = {}
        self.suite = Suite(spec, [], bag.warnings)
        self._bag = bag
        self._settings = settings
        self._bind = cache(partial(bind_camera, bag, settings))
        self._sensors = cache(partial(BagSensors, bag, settings=settings))
        for check in spec.checks:
            with _errors_at(check.location):
                # A span to the end of a cut bag goes one step into what is lost, and so fails.
                end = bag.duration + check.span.every * bag.is_truncated
                if isinstance(check.expectation, ExpectedState):
                    self._add_watch(check, check.expectation, check.span.times(end))
                elif isinstance(check.expectation, ExpectedThings):
                    self._add_find(check, check.expectation, check.span.times(end))
                else:
                    self._add_question(check, check.span.times(end))

    def _add_question(self, check: Check, times: list[float]) -> None:
        binding = self._bind(check.topic, check.camera)
        for outcome, seconds, number in self._locate(check, binding, times):
            planned = _PlannedFrame(self._bag, binding, number)
            planned = self.frames.setdefault((binding, number), planned)
            planned.waiting.setdefault(check.query, []).append((outcome, seconds))

    def _add_find(self, check: Check, expected: ExpectedThings, times: list[float]) -> None:
        binding = self._bind(check.topic, check.camera)
        sensors = self._sensors(binding, depth_topic=check.depth_topic) if expected.near else None
        for outcome, seconds, number in self._locate(check, binding, times):
            task = FindTask(self._bag, binding, number, sensors)
            task = self.finds.setdefault((binding, number, sensors), task)
            task.waiting.setdefault(expected, []).append((outcome, seconds))

    def _locate(
        self, check: Check, binding: CameraBinding, times: list[float]
    ) -> Iterator[tuple[Outcome, float, int]]:
        """The check's outcome, with each time and its frame's number. A time with none fails."""
        self.suite.outcomes.append(outcome := Outcome(check, binding.topic, len(times)))
        for seconds in times:
            try:
                number = self._bag.locate(binding.topic, seconds, self._settings.max_frame_age)
            except (NoFrameError, StaleFrameError) as error:
                cause = NoFrameError(str(error)) if seconds > self._bag.duration else error
                outcome.add(seconds, Answer.failed(cause, check.query.question))
            else:
                yield outcome, seconds, number

    def _add_watch(self, check: Check, expected: ExpectedState, times: list[float]) -> None:
        own = self._bind_named(check, self._settings.camera_name(expected.settings.camera))
        bindings = {own}
        if check.latency:  # Then work on the other cameras delays this watch.
            for camera in self._settings.cameras:
                with suppress(BadRequestError):  # The bag need not have them all.
                    bindings.add(self._bind_named(check, camera))
        run = WatchRun(self._bag, bindings, self._settings, check.latency)
        run = self.watch_runs.setdefault((frozenset(bindings), check.latency), run)
        self.suite.outcomes.append(outcome := Outcome(check, own.topic, len(times)))
        run.add(outcome, expected.watch, times)

    def _bind_named(self, check: Check, camera: str) -> CameraBinding:
        """The check's topic counts only if it can be this camera's: never feed it another's."""
        if check.camera:
            self._settings.camera_name(check.camera, 'The spec')
        if len(self._settings.cameras) == 1:
            return self._bind(check.topic, camera)
        if check.topic and (binding := self._bind(check.topic, check.camera)).camera == camera:
            return binding
        return self._bind(None, camera)


class CheckRun:
    """Creating one opens every bag and finds every frame, so mistakes show before a model loads."""

    def __init__(self, specs: Sequence[Spec], settings: Settings, cleanup: ExitStack) -> None:
        self._settings = settings
        self._local = LocalExecutor(cleanup)
        bags: dict[Path, Bag] = {}
        plans, sensors = [], any(spec.has_positions for spec in specs)
        for spec in specs:
            if (path := spec.bag.resolve()) not in bags:
                with _errors_at(spec.bag_location):
                    bags[path] = cleanup.enter_context(Bag(spec.bag, sensors=sensors))
            plans.append(_Plan(spec, bags[path], settings))
        self._frames = [frame for plan in plans for frame in plan.frames.values()]
        self._finds = [task for plan in plans for task in plan.finds.values()]
        self.suites = [plan.suite for plan in plans]
        self.watch_runs = [run for plan in plans for run in plan.watch_runs.values()]

    def __len__(self) -> int:
        """How many frames it asks about, searches, or plays to watches."""
        return len(self._frames) + len(self._finds) + sum(map(len, self.watch_runs))

    @property
    def bindings(self) -> set[CameraBinding]:
        """The cameras that questions are asked about."""
        return {planned.binding for planned in self._frames}

    def run(
        self,
        executor: Executor | None = None,
        *,
        find_executor: FindExecutor = find_offline,
        thumbnails: bool = False,
        on_frame: Callable[[], object] = lambda: None,
    ) -> list[Suite]:
        """Questions go to `executor`, if there is one. Watches always run in this process."""
        try:
            if self._finds:
                run_finds(self._finds, self._settings, find_executor, thumbnails, on_frame)
            tasks = (planned.task() for planned in self._frames)
            with closing(run_tasks(tasks, self._settings, executor or self._local)) as answered:
                for planned, answers in zip(self._frames, answered, strict=True):
                    picture = thumbnail(planned.task()) if thumbnails else b''
                    for waiting, answer in zip(planned.waiting.values(), answers, strict=True):
                        for outcome, seconds in waiting:
                            outcome.add(seconds, answer, picture)
                    on_frame()
            for run in self.watch_runs:
                run.run(self._local.model(self._settings), thumbnails=thumbnails, on_frame=on_frame)
        finally:
            for outcome in (outcome for suite in self.suites for outcome in suite.outcomes):
                outcome.samples.sort(key=lambda sample: sample.seconds)
        return self.suites


@contextmanager
def _errors_at(location: str) -> Iterator[None]:
    try:
        yield
    except VlmError as error:
        raise BadRequestError(f'{location}: {error}') from error
