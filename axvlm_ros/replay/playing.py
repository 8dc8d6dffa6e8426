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
from axvlm_ros.replay.media.containers import is_video
from axvlm_ros.replay.media.video_playback import play_video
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
        opened = [
            path if is_video(path) else cleanup.enter_context(open_source(path)) for path in sources
        ]
        media = [source for source in opened if isinstance(source, Media | Path)]
        if len(media) == len(opened):
            yield _one_after_another(media, topic or DEFAULT_TOPIC, hold)
        elif len(opened) == 1:
            yield _recording(cast('Bag', opened[0]), topic)
        else:
            raise BadRequestError('A bag is played alone; give one bag, or only pictures.')


def _one_after_another(media: Sequence[Media | Path], topic: str, hold: float) -> FrameSource:
    """A path is a video's."""

    def frames() -> Iterator[TimedFrame]:
        end = 0.0
        for source in media:
            start = end
            shown = _video(source) if isinstance(source, Path) else _pictures(source, hold)
            for seconds, until, rgb in shown:
                yield TimedFrame(start + seconds, topic, rgb)
                end = start + until

    for video in (source for source in media[1:] if isinstance(source, Path)):
        next(play_video(video))
    next(frames())  # A first file that cannot be shown is refused before anything starts.
    return FrameSource({topic: IMAGE}, frames)


def _video(path: Path) -> Iterator[tuple[float, float, Rgb]]:
    return ((seconds, until, _limit_size(rgb)) for seconds, until, rgb in play_video(path))


def _pictures(source: Media, hold: float) -> Iterator[tuple[float, float, Rgb]]:
    repeats = max(1, round(hold * PICTURE_RATE))
    for number in range(len(source.times(NO_TOPIC))):
        rgb = _limit_size(decode(source.frame(NO_TOPIC, number).message()))
        for repeat in range(repeats):
            yield (number + repeat / repeats) * hold, (number + 1) * hold, rgb


def _recording(bag: 'Bag', wanted: str | None) -> FrameSource:
    from axvlm_ros.replay.bags.topics import choose_topic, is_video_topic, readable_topics

    topics = [choose_topic(bag, wanted)] if wanted or not bag.topics else readable_topics(bag)
    # Video decodes only in the order of writing, whatever its times say.
    orders = {topic: bag.recording_order(topic) for topic in topics if is_video_topic(bag, topic)}

    def frames() -> Iterator[TimedFrame]:
        for seconds, topic, number in bag.timeline(topics):
            frame = bag.recorded(topic, orders[topic][number] if topic in orders else number)
            if frame.damage:
                logger.warning('Skipped %s at %.3f s: %s.', topic, frame.seconds, frame.damage)
            else:
                yield TimedFrame(seconds, topic, frame)

    return FrameSource({topic: bag.message_type(topic) for topic in topics}, frames, bag.start_ns)


def _limit_size(rgb: Rgb) -> Rgb:
    if max(rgb.shape) <= LONGEST_SIDE:
        return rgb
    image = Image.fromarray(rgb)
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return np.array(image)
