"""The frames that checks label, each once, as the model will see them."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.thumbnail import make_thumbnail
from axvlm_ros.replay.checking import in_frame_order, source_opener
from axvlm_ros.replay.expectations import ExpectedChoice, ExpectedState
from axvlm_ros.replay.media.pictures import list_folder
from axvlm_ros.replay.planning import PlannedFrame, plan_spec
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.sources import picture_file
from axvlm_ros.replay.spec import Check, Spec
from axvlm_ros.replay.tuning.groups import Moment
from axvlm_ros.replay.tuning.labels import Labels, label_of

_WATCH_EVERY = 1.0  # Its ten times a second are for brief states; as frames, they add only cost.


@dataclass
class LabelledFrame:
    planned: PlannedFrame
    thumbnail: Rgb
    checks: list[Check] = field(default_factory=list)
    """All that label it. They agree."""
    moments: list[Moment] = field(default_factory=list)
    """Wherever these very pixels are."""

    @property
    def label(self) -> bool:
        return bool(label_of(self.checks[0]))

    @property
    def name(self) -> str:
        planned = self.planned
        file = picture_file(planned.source, planned.number)
        return file.name if file else f'{planned.source.path.name} at {_seconds(planned):.3f} s'


@dataclass
class Frames:
    usable: list[LabelledFrame] = field(default_factory=list)
    repeats: int = 0
    """Labels of a picture that has one already."""
    unusable: list[str] = field(default_factory=list)
    """For each time with no frame, or a blind or damaged one: its check and the cause."""
    contradictions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """The sources' own, which are logged already."""


def read_frames(labels: Labels, settings: Settings, cleanup: ExitStack) -> Frames:
    """It decodes each frame, so that every model gets the same ones. `cleanup` closes sources."""
    frames = Frames()
    numbers_in = cache(_picture_numbers)
    by_pixels: dict[tuple[tuple[int, ...], bytes], LabelledFrame] = {}
    for planned in _planned_frames(labels, settings, source_opener(cleanup), frames):
        checks = [outcome.check for same in planned.waiting.values() for outcome, _ in same]
        try:
            [picture] = replace(planned.task().scene(), roi=planned.roi).pictures()
        except (BadFrameError, BadRequestError) as error:
            frames.unusable.append(f'{checks[0].location}, at {_seconds(planned):g} s: {error}')
            continue
        key = picture.shape, hashlib.sha256(picture.tobytes()).digest()
        frame = by_pixels.setdefault(key, LabelledFrame(planned, make_thumbnail(picture)))
        frame.checks += checks
        frame.moments += dict.fromkeys(_moment(planned, check, numbers_in) for check in checks)
    for frame in by_pixels.values():
        repeats = len(frame.checks) - 1
        # A person's word overrules the model's own.
        frame.checks = [check for check in frame.checks if not check.is_unreviewed] or frame.checks
        if other := next((c for c in frame.checks if label_of(c) != frame.label), None):
            yes, no = (frame.checks[0], other) if frame.label else (other, frame.checks[0])
            frames.contradictions.append(
                f'{frame.name} is yes in {yes.location} and no in {no.location}.'
            )
        else:
            frames.usable.append(frame)
            frames.repeats += repeats
    return frames


def _planned_frames(
    labels: Labels, settings: Settings, open_source: Callable[[Path], Source], frames: Frames
) -> Iterator[PlannedFrame]:
    """Notes in `frames` the times that have none."""
    plans = []
    for spec in labels.specs:
        checks = tuple(_as_question(spec, check, settings, open_source) for check in spec.checks)
        suite, own = plan_spec(replace(spec, checks=checks), settings, open_source)
        plans += own
        frames.warnings += suite.warnings
        for outcome in suite.outcomes:
            frames.unusable += [f'{outcome.check.location}: {s.mismatch}' for s in outcome.samples]
    return (planned for plan in plans for planned in in_frame_order(plan.frames.values()))


def _as_question(
    spec: Spec, check: Check, settings: Settings, open_source: Callable[[Path], Source]
) -> Check:
    """A check of a watch becomes its question, about the camera that `axvlm test` plays to it."""
    if not isinstance(expected := check.expectation, ExpectedState):
        return check
    check = replace(check, span=replace(check.span, every=max(check.span.every, _WATCH_EVERY)))
    suite, _ = plan_spec(replace(spec, checks=(check,)), settings, open_source)
    return replace(
        check,
        topic=suite.outcomes[0].topic,
        camera=settings.camera_name(expected.settings.camera),
        expectation=ExpectedChoice(expected.state, settings.min_confidence),
    )


def _moment(
    planned: PlannedFrame, check: Check, numbers_in: Callable[[Path], dict[str, int]]
) -> Moment:
    if not (file := picture_file(planned.source, planned.number)):
        return Moment(str(planned.source.path.resolve()), _seconds(planned))
    if check.recorded_at is not None:
        return Moment('', check.recorded_at)  # One clock, whatever spec it was saved to.
    folder = file.parent.resolve()
    return Moment(str(folder), numbers_in(folder).get(file.name, -1), is_folder=True)


def _picture_numbers(folder: Path) -> dict[str, int]:
    return {file.name: number for number, file in enumerate(list_folder(folder)[0])}


def _seconds(planned: PlannedFrame) -> float:
    return planned.source.seconds(planned.source.times(planned.binding.topic)[planned.number])
