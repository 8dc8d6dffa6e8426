"""The frames of a source that are to be searched."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.engine import Roi
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.bag_sensors import open_sensors
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.media.pictures import Folder, Picture
from axvlm_ros.replay.sampling import locate_moment, sample_frames
from axvlm_ros.replay.source_binding import bind_source
from axvlm_ros.replay.sources import file_name, open_source

DEFAULT_EVERY = 0.5


@dataclass(frozen=True)
class Selection:
    """Which frames to search. The two topics are for bags."""

    at: float | None = None
    """One moment, in seconds from the start, in place of the whole recording."""
    every: float = DEFAULT_EVERY
    topic: str | None = None
    camera: str | None = None
    depth_topic: str | None = None


@dataclass(frozen=True)
class SourceFrame:
    """It is self-contained, so a Dask worker needs no file."""

    seconds: float | None
    """None for a lone picture. A folder counts as a picture a second."""
    scene: Callable[[], Scene]
    file: str = ''
    """Its name, in a folder."""


@dataclass(frozen=True)
class Recording:
    frames: Iterable[SourceFrame]
    count: int
    """How many `frames` there are."""
    is_whole: bool
    """Rather than one picture or moment."""
    placement: Callable[[float, Scene], Placement] | None = None
    """What was known beside the frame of that time. Only a bag knows anything."""
    topic: str = ''
    warnings: Sequence[str] = ()
    is_folder: bool = False
    """Then neighbouring frames need have nothing to do with each other."""


@contextmanager
def open_recording(path: Path, selection: Selection, settings: Settings) -> Iterator[Recording]:
    if selection.at is not None and not 0 <= selection.at < math.inf:
        raise BadRequestError(f'A time counts seconds from the start; {selection.at} cannot.')
    with open_source(path, sensors=True) as source:
        binding = bind_source(source, settings, selection.topic, selection.camera)
        sensors = open_sensors(source, binding, settings, selection.depth_topic)
        topic, is_picture = binding.topic, isinstance(source, Picture)
        if is_whole := selection.at is None and not is_picture:
            numbers = sample_frames(source, topic, selection.every, settings.max_frame_age).tolist()
        else:
            numbers = [locate_moment(source, topic, selection.at, settings.max_frame_age)]
        frames = (
            SourceFrame(
                None if is_picture else frame.seconds,
                partial(frame_scene, frame, binding),
                file_name(source, number),
            )
            for number, frame in zip(numbers, source.frames(topic, numbers), strict=True)
        )
        placement, is_folder = sensors.placement if sensors else None, isinstance(source, Folder)
        yield Recording(
            frames, len(numbers), is_whole, placement, topic, source.warnings, is_folder
        )


def frame_scene(frame: BagFrame, binding: CameraBinding, roi: Roi = Roi()) -> Scene:  # noqa: B008
    return replace(binding.scene(frame.message()), roi=roi)
