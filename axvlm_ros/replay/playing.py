"""What `axvlm play` shows: a bag's cameras, a video or pictures, as frames on one timeline."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, cast

import numpy as np
from PIL import Image

from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Rgb, decode
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.storage import IMAGE
from axvlm_ros.replay.media.base import NO_TOPIC, Media
from axvlm_ros.replay.media.video import Video
from axvlm_ros.replay.sources import open_source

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
    with ExitStack() as cleanup:
        opened = [cleanup.enter_context(open_source(path)) for path in sources]
        media = [source for source in opened if isinstance(source, Media)]
        if len(media) == len(opened):
            yield _one_after_another(media, topic or DEFAULT_TOPIC, hold)
        elif len(opened) == 1:
            yield _recording(cast('Bag', opened[0]), topic)
        else:
            raise BadRequestError('A bag is played alone; give one bag, or only pictures.')


def _one_after_another(media: Sequence[Media], topic: str, hold: float) -> FrameSource:
    repeats = max(1, round(hold * PICTURE_RATE))

    def frames() -> Iterator[TimedFrame]:
        start = 0.0
        for source in media:
            is_video = isinstance(source, Video)
            for seconds, _, number in source.timeline([NO_TOPIC]):
                rgb = _limit_size(decode(source.frame(NO_TOPIC, number).message()))
                for repeat in range(1 if is_video else repeats):
                    offset = seconds if is_video else (number + repeat / repeats) * hold
                    yield TimedFrame(start + offset, topic, rgb)
            start += source.end_ns / 1e9 if is_video else len(source.times(NO_TOPIC)) * hold

    next(frames())  # A first file that cannot be shown is refused before anything starts.
    return FrameSource({topic: IMAGE}, frames)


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


def _limit_size(rgb: Rgb) -> Rgb:
    if max(rgb.shape) <= LONGEST_SIDE:
        return rgb
    image = Image.fromarray(rgb)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.array(image)
