"""A spec's checks -> the frames to ask about, those to search, and the watches to run."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer, Roi
from axvlm_ros.errors import (
    BadFrameError,
    BadRequestError,
    NoFrameError,
    StaleFrameError,
    VlmError,
)
from axvlm_ros.replay.bag_sensors import BagSensors, open_sensors
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import FrameTask
from axvlm_ros.replay.expectations import ExpectedState, ExpectedThings
from axvlm_ros.replay.media.base import Media
from axvlm_ros.replay.media.pictures import Picture
from axvlm_ros.replay.outcomes import Outcome, Suite
from axvlm_ros.replay.search.checks import FindTask
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.source_binding import bind_source
from axvlm_ros.replay.spec import Check, Spec
from axvlm_ros.replay.watching import WatchRun


@dataclass
class PlannedFrame:
    """A frame, and for each question about it, the checks and times that wait for the answer."""

    source: Source
    binding: CameraBinding
    number: int
    roi: Roi
    """Of every question: a request has one."""
    waiting: dict[Query, list[tuple[Outcome, float]]] = field(default_factory=dict)

    def task(self) -> FrameTask:
        frame = self.source.frame(self.binding.topic, self.number)
        return FrameTask(frame, self.binding, tuple(self.waiting))


def plan_spec(
    spec: Spec, settings: Settings, open_source: Callable[[Path], Source]
) -> tuple[Suite, list['Plan']]:
    """Its outcomes, which are still to be filled, and a plan for each of its sources."""
    plans: dict[Source, Plan] = {}
    outcomes = []
    for check in spec.checks:
        with _errors_at(check.source_location):
            source = open_source(check.source)
        if source not in plans:
            plans[source] = Plan(source, settings)
        with _errors_at(check.location):
            outcomes.append(plans[source].add(check))
    warnings = [warning for source in plans for warning in source.warnings]
    return Suite(spec, outcomes, warnings), list(plans.values())


class Plan:
    """A spec's work on one source. Its checks share frames and playbacks where they can."""

    def __init__(self, source: Source, settings: Settings) -> None:
        self.frames: dict[tuple[CameraBinding, int, Roi], PlannedFrame] = {}
        self.finds: dict[tuple[CameraBinding, int, Roi, BagSensors | None], FindTask] = {}
        self.watch_runs: dict[tuple[frozenset[CameraBinding], float], WatchRun] = {}
        self._source = source
        self._settings = settings
        self._bind = cache(partial(bind_source, source, settings))
        self._sensors = cache(partial(open_sensors, source, settings=settings))

    def add(self, check: Check) -> Outcome:
        end = self._end(check) if check.span.last is None else 0.0
        times = check.span.times(end, self._source.parts_hint)
        if isinstance(check.expectation, ExpectedState):
            return self._add_watch(check, check.expectation, times)
        binding, roi = self._bind(check.topic, check.camera, check.rotate), check.query.roi
        outcome = Outcome(check, binding.topic, len(times))
        located = list(self._locate(outcome, times))
        if located and roi.width:
            self._check_roi(binding, located[0][1], roi)
        if isinstance(check.expectation, ExpectedThings):
            sensors = self._sensors_for(check, binding) if check.expectation.near else None
            for seconds, number in located:
                task = FindTask(self._source, binding, number, sensors, roi)
                task = self.finds.setdefault((binding, number, roi, sensors), task)
                task.waiting.setdefault(check.expectation, []).append((outcome, seconds))
        else:
            for seconds, number in located:
                planned = PlannedFrame(self._source, binding, number, roi)
                planned = self.frames.setdefault((binding, number, roi), planned)
                planned.waiting.setdefault(check.query, []).append((outcome, seconds))
        return outcome

    def _end(self, check: Check) -> float:
        """A span to the end of a cut source goes one step into what is lost, and so fails."""
        source = self._source
        if not source.is_truncated:
            return source.duration
        cut = source.end_ns / 1e9 if isinstance(source, Media) else source.duration
        return cut + check.span.every

    def _locate(self, outcome: Outcome, times: list[float]) -> Iterator[tuple[float, int]]:
        """Each time with its frame's number. A time with none fails."""
        for seconds in times:
            try:
                number = self._source.locate(outcome.topic, seconds, self._settings.max_frame_age)
            except (NoFrameError, StaleFrameError) as error:
                cause = NoFrameError(str(error)) if seconds > self._source.duration else error
                outcome.add(seconds, Answer.failed(cause, outcome.check.query.question))
            else:
                yield seconds, number

    def _check_roi(self, binding: CameraBinding, number: int, roi: Roi) -> None:
        with suppress(BadFrameError):  # That fails only its own time.
            scene = binding.scene(self._source.frame(binding.topic, number).message())
            replace(scene, roi=roi, detect_blind=False).pictures()

    def _sensors_for(self, check: Check, binding: CameraBinding) -> BagSensors:
        if not (sensors := self._sensors(binding, depth_topic=check.depth_topic)):
            raise BadRequestError(
                f"'near' needs the depth and TF of a bag, and '{check.source}' is none. "
                "Remove it, or say where in the picture with 'roi'."
            )
        return sensors

    def _add_watch(self, check: Check, expected: ExpectedState, times: list[float]) -> Outcome:
        own = self._bind_named(check, self._settings.camera_name(expected.settings.camera))
        latency = 0.0 if isinstance(self._source, Picture) else check.latency  # It has no later.
        bindings = {own}
        if latency and not isinstance(self._source, Media):  # Work on other cameras delays it.
            for camera in self._settings.cameras:
                with suppress(BadRequestError):  # The bag need not have them all.
                    bindings.add(self._bind_named(check, camera))
        run = WatchRun(self._source, bindings, self._settings, latency)
        run = self.watch_runs.setdefault((frozenset(bindings), latency), run)
        outcome = Outcome(check, own.topic, len(times))
        run.add(outcome, expected.watch, times)
        return outcome

    def _bind_named(self, check: Check, camera: str) -> CameraBinding:
        """The check's topic counts only if it can be this camera's: never feed it another's."""
        named = self._settings.camera_name(check.camera, 'The spec') if check.camera else camera
        if isinstance(self._source, Media) and named != camera:
            raise BadRequestError(
                f"'{check.source}' comes from the camera '{named}', and the watch looks through "
                f"'{camera}'. Give the check a 'source' from that camera."
            )
        bind = partial(self._bind, rotate=check.rotate)
        if len(self._settings.cameras) == 1:
            return bind(check.topic, camera)
        if check.topic and (binding := bind(check.topic, check.camera)).camera == camera:
            return binding
        return bind(None, camera)


@contextmanager
def _errors_at(location: str) -> Iterator[None]:
    try:
        yield
    except VlmError as error:
        raise BadRequestError(f'{location}: {error}') from error
