"""Which of a bag's topics hold a camera's CameraInfo, depth and TF."""

from dataclasses import dataclass

from axvlm_ros.dispatch.sensors import info_topic_of
from axvlm_ros.dispatch.settings import CameraSettings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Kind
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.storage import CAMERA_INFO, TRANSFORMS
from axvlm_ros.replay.bags.topics import topic_kinds


@dataclass(frozen=True)
class SensorTopics:
    """A topic that the bag lacks is ''."""

    info: str
    depth: str
    tf: str
    tf_static: str
    missing: dict[str, str]
    """What to do about each that it lacks, by the keys of `Placement.missing`."""


def sensor_topics(bag: Bag, name: str, camera: CameraSettings, depth: str | None) -> SensorTopics:
    """`depth` wins over the camera's own, and is refused if the bag lacks it."""
    missing = {}
    infos = bag.topics_of(CAMERA_INFO)
    info = _absolute(camera.info_topic or info_topic_of(camera.topic))
    if info not in infos:
        remedy = f' Set camera.{name}.info_topic in --params-file to one of: {", ".join(infos)}.'
        missing['info'] = f'The bag has no CameraInfo on {info}.{remedy if infos else ""}'
        info = ''
    try:
        found_depth = _depth(bag, depth or camera.depth_topic)
    except BadRequestError as error:
        if depth:
            raise
        found_depth, missing['depth'] = '', str(error)
    tf, tf_static = (_transforms(bag, camera.topic, each) for each in ('tf', 'tf_static'))
    if not tf and not tf_static:
        others = ', '.join(bag.topics_of(TRANSFORMS))
        detail = f" None of {others} is in the camera's namespace." if others else ''
        missing['position'] = f'The bag has no /tf or /tf_static.{detail}'
    bag.kept_topics |= {
        info,
        found_depth,
        tf,
    }  # Neighbouring frames read the same seconds of these.
    return SensorTopics(info, found_depth, tf, tf_static, missing)


def _depth(bag: Bag, wanted: str) -> str:
    """Never a guess: depth of another lens looks the same, and gives wrong distances."""
    kinds = topic_kinds(bag)
    for transport in ('', '/compressedDepth', '/compressed', '/zstd') if wanted else ():
        # Some drivers label depth as mono16.
        if kinds.get(topic := _absolute(wanted) + transport, Kind.COLOUR) is not Kind.COLOUR:
            return topic
    candidates = ', '.join(topic for topic, kind in kinds.items() if kind is Kind.DEPTH)
    if not candidates:
        raise BadRequestError('The bag has no depth images.')
    problem = f'The bag has no depth on {wanted}.' if wanted else 'No depth topic is named.'
    raise BadRequestError(
        f'{problem} Give the one that is registered to the camera with --depth-topic, or '
        f'`depth_topic:` in a spec: {candidates}.'
    )


def _transforms(bag: Bag, camera: str, name: str) -> str:
    """That of the camera's innermost namespace. Robots share frame names, so never a mixture."""
    topics = [topic for topic in bag.topics_of(TRANSFORMS) if topic.endswith(f'/{name}')]
    around = [topic for topic in topics if camera.startswith(topic.removesuffix(name))]
    namespaces = {topic.rpartition('/')[0] for topic in bag.topics_of(TRANSFORMS)}
    return max(around or (topics if len(namespaces) == 1 else ()), key=len, default='')


def _absolute(topic: str) -> str:
    return '/' + topic.strip().strip('/')
