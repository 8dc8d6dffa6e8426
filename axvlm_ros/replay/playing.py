"""What `axvlm play` shows: a bag's cameras, a video or pictures, as frames on one timeline."""

import itertools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from axvlm_ros.errors import BadRequestError
from axvlm_ros.extras import needs
from axvlm_ros.frames import Rgb, as_rgb
from axvlm_ros.replay.bags.files import is_bag
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.storage import IMAGE
from axvlm_ros.replay.video import Video

if TYPE_CHECKING:
    from axvlm_ros.replay.bags.bag import Bag

logger = logging.getLogger(__name__)

DEFAULT_TOPIC = 'image'
PICTURE_RATE = 5
LONGEST_SIDE = 1920
"""A phone's photo would be a 36 MB message, which no camera sends."""


@dataclass(frozen=True)
class TimedFrame:
    """A recorded message as it was, or pixels that need a message made for them."""

    seconds: float
    topic: str
    content: BagFrame | Rgb


@dataclass(frozen=True)
class FrameSource:
    message_types: dict[str, str]
    """By topic."""
    frames: Callable[[], Iterator[TimedFrame]]
    """Starts again from the beginning at each call."""
    start_ns: int | None = None
    """When a bag was recorded."""


@contextmanager
def open_playback(sources: Sequence[Path], topic: str | None, hold: float) -> Iterator[FrameSource]:
    """`topic` picks one of a bag's cameras, or names the topic for a video or pictures."""
    if any(map(is_bag, sources)):
        if len(sources) > 1:
            raise BadRequestError('A bag is played alone; give one bag, or only pictures.')
        with needs('bags'):
            from axvlm_ros.replay.bags.bag import Bag
        with Bag(sources[0]) as bag:
            yield _recording(bag, topic)
        return
    name = topic or DEFAULT_TOPIC
    files = [file for source in sources for file in picture_files(source)]

    def frames() -> Iterator[TimedFrame]:
        seconds = 0.0
        for file in files:
            for rgb, length in _video(file) if is_video(file) else _still(file, hold):
                yield TimedFrame(seconds, name, rgb)
                seconds += length

    next(frames())  # A first file that cannot be shown is refused before anything starts.
    yield FrameSource({name: IMAGE}, frames)


def _recording(bag: 'Bag', wanted: str | None) -> FrameSource:
    from axvlm_ros.replay.bags.topics import choose_topic

    topics = [choose_topic(bag, wanted)] if wanted or not bag.topics else bag.topics

    def frames() -> Iterator[TimedFrame]:
        for _, topic, number in bag.timeline(topics):
            frame = bag.recorded(topic, number)
            if frame.damage:
                logger.warning('Skipped %s at %.3f s: %s.', topic, frame.seconds, frame.damage)
            else:
                yield TimedFrame(frame.seconds, topic, frame)

    return FrameSource({topic: bag.message_type(topic) for topic in topics}, frames, bag.start_ns)


def picture_files(source: Path) -> list[Path]:
    """A folder's pictures in the order of their names; a file stands for itself."""
    if not source.is_dir():
        if not os.access(source, os.R_OK):
            raise BadRequestError(f"No such file can be read: '{source}'. Check the path.")
        return [source]
    suffixes = ('.jpg', '.jpeg', '.png', '.bmp', '.webp', '.tif', '.tiff', '.ppm', '.pgm')
    files = [file for file in source.glob('[!.]*') if file.suffix.lower() in suffixes]
    if not files:
        raise BadRequestError(f"'{source}' holds neither a bag nor pictures. Check the path.")
    return sorted(files, key=lambda file: _natural_key(file.name))


def _natural_key(name: str) -> str:
    """A sort key that puts frame2 before frame10."""
    runs = (''.join(run) for _, run in itertools.groupby(name, str.isdigit))
    return ''.join(run.zfill(24) if run.isdigit() else run for run in runs)


def is_video(file: Path) -> bool:
    """MP4 and MOV, Matroska and WebM, or AVI. FFmpeg would also follow a playlist's URLs."""
    if not file.is_file():
        return False
    with file.open('rb') as stream:
        start = stream.read(12)
    return start[4:8] == b'ftyp' or start[:4] == b'\x1aE\xdf\xa3' or start[8:] == b'AVI '


def _still(file: Path, hold: float) -> Iterator[tuple[Rgb, float]]:
    count = max(1, round(hold * PICTURE_RATE))
    return itertools.repeat((_limit_size(as_rgb(file)), hold / count), count)


def _video(file: Path) -> Iterator[tuple[Rgb, float]]:
    with Video(file) as video:
        for _, rgb in video.sample():
            yield _limit_size(rgb), video.period


def _limit_size(rgb: Rgb) -> Rgb:
    if max(rgb.shape) <= LONGEST_SIDE:
        return rgb
    image = Image.fromarray(rgb)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.array(image)
