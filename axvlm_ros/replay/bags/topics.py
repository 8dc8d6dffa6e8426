"""Which of a bag's cameras is meant."""

import logging
import re
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from axvlm_ros.errors import BadFrameError, BadRequestError, MissingExtraError
from axvlm_ros.frames import Kind, caveat, decode, kind_of
from axvlm_ros.frames.overrides import overrule
from axvlm_ros.frames.transports import raw_topic, twins_of
from axvlm_ros.frames.video import is_video
from axvlm_ros.replay.bags.camera_types import UnreadableTypeError

if TYPE_CHECKING:
    from axvlm_ros.replay.bags.bag import Bag

logger = logging.getLogger(__name__)

_COLOUR_NAME = re.compile(r'colou?r|rgb', re.IGNORECASE)
_GREY_SPREAD = 6  # Levels between a pixel's channels that rounding explains.
_DEPTH_NAME = re.compile(r'/(aligned_)?depth(_\d+|_to_\w+)?(/|$)', re.IGNORECASE)


class _Topic(NamedTuple):
    kind: Kind
    label: str
    """The kind for people; for an unknown one, what its messages say that they are."""
    caveat: str = ''
    is_video: bool = False
    error: UnreadableTypeError | None = None


def choose_topic(bag: 'Bag', wanted: str | None = None, encoding: str = '') -> str:
    """The wanted topic; with none, the one colour camera, else the one camera.

    `encoding` is the camera's parameter of that name.
    """
    if not bag.topics:
        raise BadRequestError(
            f"'{bag.path}' has no sensor_msgs Image or CompressedImage messages, and no video."
        )
    topic = _named(bag, wanted, encoding) if wanted else _only_camera(bag, encoding)
    found = _inspect(bag, topic, encoding)
    if found.error:
        raise BadRequestError(f'{topic}: {found.error} {_listing(bag)}')
    if found.caveat:
        logger.warning('%s: %s', topic, found.caveat)
    return topic


def find_topic(bag: 'Bag', name: str) -> str | None:
    """The topic of that name, or a compressed twin if only that was recorded."""
    return next(iter(recorded_twins(bag, name)), None)


def recorded_twins(bag: 'Bag', name: str) -> list[str]:
    return [topic for topic in twins_of('/' + name.strip().strip('/')) if topic in bag.topics]


def is_video_topic(bag: 'Bag', topic: str) -> bool:
    return _inspect(bag, topic, '').is_video


def readable_topics(bag: 'Bag') -> list[str]:
    """The others are named in a warning; if there is none, that is an error."""
    errors = {topic: _inspect(bag, topic, '').error for topic in bag.topics}
    for topic, error in errors.items():
        if error:
            logger.warning('%s is left out. %s', topic, error)
    return [topic for topic in errors if not errors[topic]] or [choose_topic(bag, bag.topics[0])]


def topic_kinds(bag: 'Bag', encoding: str = '') -> dict[str, Kind]:
    return {topic: _classify(bag, topic, encoding).kind for topic in bag.topics}


def _named(bag: 'Bag', wanted: str, encoding: str) -> str:
    topic = find_topic(bag, wanted)
    if topic is None:
        raise BadRequestError(f"'{bag.path}' has no frames on {wanted}. {_listing(bag)}")
    if _inspect(bag, topic, encoding).kind is Kind.DEPTH:
        raise _depth_error(f'{topic} is a depth topic', bag)
    return topic


def _only_camera(bag: 'Bag', encoding: str) -> str:
    cameras = _cameras_by_kind(topic_kinds(bag, encoding))
    colour, unknown = cameras[Kind.COLOUR], cameras[Kind.UNKNOWN]
    # One that cannot be read may be the colour camera, so a grey one must not stand in for it.
    candidates = colour or cameras[Kind.MONO] + unknown
    if not candidates:
        raise _depth_error(f"'{bag.path}' has only depth", bag)
    if len(candidates) > 1:
        raise BadRequestError(
            f"'{bag.path}' has several cameras; choose one with --topic, or `topic:` in a "
            f'spec. {_listing(bag)}'
        )
    # A colour camera's video may start in the dark, and so look grey.
    doubtful = unknown + [topic for topic in cameras[Kind.MONO] if is_video_topic(bag, topic)]
    for topic in doubtful if colour else ():
        label = _classify(bag, topic, encoding).label
        logger.warning('Using %s. The bag also has %s (%s).', colour[0], topic, label)
    return candidates[0]


def _cameras_by_kind(kinds: dict[str, Kind]) -> dict[Kind, list[str]]:
    """Each camera once, by the first of its topics that can be read."""
    cameras: dict[Kind, list[str]] = {kind: [] for kind in Kind}
    for raw in dict.fromkeys(map(raw_topic, kinds)):
        twins = [topic for topic in twins_of(raw) if topic in kinds]
        best = next((topic for topic in twins if kinds[topic] is not Kind.UNKNOWN), twins[0])
        cameras[kinds[best]].append(best)
    return cameras


def _inspect(bag: 'Bag', topic: str, encoding: str) -> _Topic:
    """From the first sound message, undecoded; drivers may start with a few empty ones."""
    said = 'damaged'
    for number in range(min(5, len(bag.times(topic)))):
        try:
            message = overrule(bag.recorded(topic, number).message(), encoding, 0)
        except UnreadableTypeError as error:
            return _Topic(Kind.UNKNOWN, f'{bag.message_type(topic)}, unreadable', error=error)
        except BadFrameError:
            continue
        if (kind := kind_of(message)) is not Kind.UNKNOWN:
            return _Topic(kind, kind.value, caveat(message), is_video(message))
        said = repr((message.format if hasattr(message, 'format') else message.encoding)[:40])
    return _Topic(Kind.UNKNOWN, f'unknown: {said}')


def _classify(bag: 'Bag', topic: str, encoding: str) -> _Topic:
    """For choosing among cameras, where a topic's name and a video's pixels count too."""
    found = _inspect(bag, topic, encoding)
    if found.is_video and not _COLOUR_NAME.search(topic):
        found = _classify_video(bag, topic)
    is_colour = found.kind is Kind.COLOUR and not encoding
    if not is_colour and _DEPTH_NAME.search(topic):  # RealSense's recorder labels depth as mono16.
        return _Topic(Kind.DEPTH, Kind.DEPTH.value)
    return found


def _classify_video(bag: 'Bag', topic: str) -> _Topic:
    """Encoders send a grey camera as colour too."""
    try:
        pixels = decode(bag.frame(topic, bag.first_frame(topic)).message())
    except (BadFrameError, MissingExtraError) as error:
        return _Topic(Kind.UNKNOWN, f'video: {error}')
    kind = Kind.COLOUR if np.ptp(pixels[::4, ::4], axis=2).max() > _GREY_SPREAD else Kind.MONO
    return _Topic(kind, kind.value)


def _depth_error(cause: str, bag: 'Bag') -> BadRequestError:
    return BadRequestError(
        f'{cause}, which a model cannot read. If it is a thermal or grey camera, set '
        f'camera.NAME.encoding to mono16 in the --params-file. {_listing(bag)}'
    )


def _listing(bag: 'Bag') -> str:
    found = {topic: _classify(bag, topic, '') for topic in bag.topics}
    topics = sorted(found, key=lambda topic: list(Kind).index(found[topic].kind))
    return 'Its image topics:' + ''.join(f'\n  {t} ({found[t].label})' for t in topics)
