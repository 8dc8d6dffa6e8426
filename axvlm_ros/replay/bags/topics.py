"""Which of a bag's cameras is meant."""

import logging
import re

from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames import Kind, caveat, kind_of
from axvlm_ros.replay.bags.bag import Bag

logger = logging.getLogger(__name__)


def choose_topic(bag: Bag, wanted: str | None = None) -> str:
    """The wanted topic; with none, the one colour camera, else the one camera."""
    if not bag.topics:
        raise BadRequestError(f"'{bag.path}' has no sensor_msgs Image or CompressedImage messages.")
    topic = _named(bag, wanted) if wanted else _only_camera(bag)
    if warning := _inspect_first_frame(bag, topic)[1]:
        logger.warning('%s: %s', topic, warning)
    return topic


def find_topic(bag: Bag, name: str) -> str | None:
    """The topic of that name, or its compressed twin if only that was recorded."""
    name = '/' + name.strip().strip('/')
    return next((topic for topic in (name, f'{name}/compressed') if topic in bag.topics), None)


def _named(bag: Bag, wanted: str) -> str:
    topic = find_topic(bag, wanted)
    if topic is None:
        raise BadRequestError(f"'{bag.path}' has no frames on {wanted}. {_listing(bag)}")
    if _inspect_first_frame(bag, topic)[0] is Kind.DEPTH:
        raise BadRequestError(
            f'{topic} is a depth topic, which a model cannot read. {_listing(bag)}'
        )
    return topic


def _only_camera(bag: Bag) -> str:
    kinds = topic_kinds(bag)
    for kind in (Kind.COLOUR, Kind.MONO, Kind.UNKNOWN):
        topics = [topic for topic in kinds if kinds[topic] is kind]
        cameras = [t for t in topics if not (t.endswith('/compressed') and t[:-11] in topics)]
        if len(cameras) == 1:
            return cameras[0]
        if cameras:
            raise BadRequestError(
                f"'{bag.path}' has several cameras; choose one with --topic, or `topic:` in a "
                f'spec. {_listing(bag)}'
            )
    raise BadRequestError(
        f"'{bag.path}' has only depth, which a model cannot read. {_listing(bag)}"
    )


def topic_kinds(bag: Bag) -> dict[str, Kind]:
    kinds = {topic: _inspect_first_frame(bag, topic)[0] for topic in bag.topics}
    for topic, kind in kinds.items():
        # RealSense's recorder labels depth as mono16, so only the name tells.
        if kind is Kind.MONO and re.search(r'/(aligned_)?depth(_\d+|_to_\w+)?(/|$)', topic.lower()):
            kinds[topic] = Kind.DEPTH
    return kinds


def _inspect_first_frame(bag: Bag, topic: str) -> tuple[Kind, str]:
    """The kind and caveat of the first sound frame; drivers may start with a few empty ones."""
    for number in range(min(5, len(bag.times(topic)))):
        try:
            message = bag.frame(topic, number).message()
        except BadFrameError:
            continue
        if (kind := kind_of(message)) is not Kind.UNKNOWN:
            return kind, caveat(message)
    return Kind.UNKNOWN, ''


def _listing(bag: Bag) -> str:
    kinds = topic_kinds(bag)
    topics = sorted(kinds, key=lambda topic: list(Kind).index(kinds[topic]))
    return 'Its image topics:' + ''.join(f'\n  {t} ({kinds[t].value})' for t in topics)
