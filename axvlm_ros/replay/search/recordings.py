"""What can be searched: a bag, a video, a folder of pictures or one picture, as timed frames."""

import io
import logging
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.errors import BadFrameError, BadRequestError, NoFrameError
from axvlm_ros.extras import needs
from axvlm_ros.frames import Rgb, as_rgb
from axvlm_ros.frames.pictures import open_image
from axvlm_ros.replay.bags.files import is_bag
from axvlm_ros.replay.playing import is_video, picture_files
from axvlm_ros.replay.video import Video

logger = logging.getLogger(__name__)

DEFAULT_EVERY = 0.5


@dataclass(frozen=True)
class Selection:
    """Which frames to search. The last three fields are for bags."""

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
    """How many `frames` there are. A video's is only an estimate."""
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
    if is_bag(path):
        with needs('bags'):
            from axvlm_ros.replay.bags.bag import Bag
            from axvlm_ros.replay.search.bag_camera import bag_recording
        with Bag(path, sensors=True) as bag:
            yield bag_recording(bag, selection, settings)
        return
    files = picture_files(path)
    if selection.topic or selection.camera or selection.depth_topic:
        raise BadRequestError(
            f"'{path}' is not a bag, so it has no topics. Leave out --topic, --camera and "
            '--depth-topic.'
        )
    if any(camera.rotate for camera in settings.camera.values()):
        logger.warning("'%s' is no camera of the parameters, so it is not rotated.", path)
    detect_blind = all(camera.detect_blind for camera in settings.camera.values())
    if path.is_dir():
        yield _folder(files, selection, detect_blind)
    elif is_video(path):
        with Video(path) as video:
            yield _video(video, selection, detect_blind)
    elif selection.at is not None:
        raise BadRequestError(f"'{path}' is one picture, so it has no times. Leave out --at.")
    else:
        yield Recording([SourceFrame(None, partial(Scene.of_picture, as_rgb(path)))], 1, False)


def _folder(files: Sequence[Path], selection: Selection, detect_blind: bool) -> Recording:
    def frame(number: int) -> SourceFrame:
        file = files[number]
        try:
            data = file.read_bytes()
        except OSError as error:
            return SourceFrame(number, partial(_unreadable, file, error), file.name)
        return SourceFrame(number, partial(_decode, file, data, detect_blind), file.name)

    if selection.at is None:
        numbers = range(0, len(files), max(1, round(selection.every)))
        return Recording(map(frame, numbers), len(numbers), True, is_folder=True)
    if selection.at >= len(files):
        raise NoFrameError(
            f'A folder counts as a picture a second, so this one ends at {len(files) - 1} s. '
            'Choose an earlier time.'
        )
    return Recording([frame(int(selection.at))], 1, False)


def _video(video: Video, selection: Selection, detect_blind: bool) -> Recording:
    frames = (
        SourceFrame(seconds, partial(_scene, rgb, detect_blind))
        for seconds, rgb in video.sample(selection.at or 0.0, selection.every)
    )
    if selection.at is None:
        return Recording(frames, video.count(selection.every), True)
    if (frame := next(frames, None)) is None:
        raise NoFrameError(f'The video ends before {selection.at:g} s. Choose an earlier time.')
    return Recording([frame], 1, False)


def _scene(picture: Rgb, detect_blind: bool) -> Scene:
    return replace(Scene.of_picture(picture), detect_blind=detect_blind)


def _decode(file: Path, data: bytes, detect_blind: bool) -> Scene:
    with open_image(io.BytesIO(data), f"'{file}'") as image:
        image.load()  # Here, so that an error names the file.
        return _scene(as_rgb(image), detect_blind)


def _unreadable(file: Path, error: OSError) -> Scene:
    raise BadFrameError(f"'{file}' cannot be read: {error.strerror}.")
