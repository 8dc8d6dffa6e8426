"""Checks with `find:`, and the executor that finds their things with no node."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.finding import Findings, placed
from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.engine import Roi
from axvlm_ros.errors import BadFrameError
from axvlm_ros.replay.bag_sensors import BagSensors
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import FrameTask
from axvlm_ros.replay.expectations import ExpectedThings
from axvlm_ros.replay.outcomes import Outcome
from axvlm_ros.replay.reports.thumbnails import thumbnail
from axvlm_ros.replay.search.encoder import EncodedFrame
from axvlm_ros.replay.search.matcher import Matcher, open_matcher
from axvlm_ros.replay.search.recordings import SourceFrame, frame_scene
from axvlm_ros.replay.simulation import raise_model_failure
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.sources import file_name


@dataclass
class FindTask:
    """A frame, and for each expectation of it, the checks and times that wait for the findings."""

    source: Source
    binding: CameraBinding
    number: int
    sensors: BagSensors | None
    """Only where a position is checked."""
    roi: Roi = field(default_factory=Roi)
    waiting: dict[ExpectedThings, list[tuple[Outcome, float]]] = field(default_factory=dict)

    def frame(self) -> BagFrame:
        return self.source.frame(self.binding.topic, self.number)

    def failed(self, error: BadFrameError) -> list[Findings]:
        return [Findings.failed(error)] * len(self.waiting)


FindExecutor = Callable[[Sequence[FindTask], Settings], Generator[list[Findings], None, None]]
"""Gives each task's findings, in order."""


def run_finds(
    tasks: Sequence[FindTask],
    settings: Settings,
    executor: FindExecutor,
    thumbnails: bool,
    on_frame: Callable[[], object],
) -> None:
    """Add each task's findings to the outcomes that wait for them. A model failure is raised."""
    with closing(executor(tasks, settings)) as found:
        for task, replies in zip(tasks, found, strict=True):
            raise_model_failure(replies)
            shown = FrameTask(task.frame(), task.binding, ()) if thumbnails else None
            for waiting, findings in zip(task.waiting.values(), replies, strict=True):
                boxes = [sighting.roi for sighting in findings.sightings]
                picture = thumbnail(shown, boxes) if shown else b''
                for outcome, seconds in waiting:
                    outcome.add(seconds, findings, picture, file_name(task.source, task.number))
            on_frame()


def find_offline(
    tasks: Sequence[FindTask], settings: Settings, scheduler: str | None = None
) -> Generator[list[Findings], None, None]:
    sources = map(_source_frame, tasks)
    with (
        closing(open_matcher(settings, scheduler)) as encoder,
        closing(encoder.encode(sources)) as frames,
    ):
        for task, frame in zip(tasks, frames, strict=True):
            if isinstance(frame, BadFrameError):
                yield task.failed(frame)
            else:
                yield [_find(encoder, frame, expected, task.sensors) for expected in task.waiting]


def _source_frame(task: FindTask) -> SourceFrame:
    frame = task.frame()
    return SourceFrame(frame.seconds, partial(frame_scene, frame, task.binding, task.roi))


def _find(
    encoder: Matcher, frame: EncodedFrame, expected: ExpectedThings, sensors: BagSensors | None
) -> Findings:
    sightings = encoder.match(frame, expected.things, expected.min_score)
    seconds = frame.source.seconds or 0.0
    placement = sensors.placement(seconds, frame.scene) if sensors and sightings else Placement()
    return placed(sightings, expected.things, frame.scene, frame.picture, placement)
