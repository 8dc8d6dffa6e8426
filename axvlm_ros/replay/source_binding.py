"""Which of the node's cameras a source stands for, and so how its frames are treated."""

import logging
from typing import TYPE_CHECKING, cast

from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.bindings import CameraBinding, bind_camera
from axvlm_ros.replay.media.base import NO_TOPIC, Media
from axvlm_ros.replay.media.pictures import Picture
from axvlm_ros.replay.source import Source

if TYPE_CHECKING:
    from axvlm_ros.replay.bags.bag import Bag

logger = logging.getLogger(__name__)


def bind_source(
    source: Source,
    settings: Settings,
    topic: str | None,
    camera: str | None,
    rotate: int | None = None,
) -> CameraBinding:
    """A bag's topic tells its camera. A video or a picture is a camera's only if that is named.

    Nothing in such a file tells the robot's own upside-down frames from a phone's upright ones.
    Its own `rotate` wins over any camera's.
    """
    if not isinstance(source, Media):
        if rotate is not None:
            raise BadRequestError(
                f"'rotate' is for pictures and videos, and '{source.path}' is a bag. Remove it, "
                'and set camera.NAME.rotate in the --params-file.'
            )
        return bind_camera(cast('Bag', source), settings, topic, camera)
    if topic:
        raise no_topics_error(source, topic)
    if camera:
        name = settings.camera_name(camera, 'This')
        named = settings.camera[name]
        rotate = named.rotate if rotate is None else rotate
        return CameraBinding(NO_TOPIC, name, rotate, named.detect_blind)
    cameras = [settings.camera[name] for name in settings.cameras]
    rotated = [name for name in settings.cameras if settings.camera[name].rotate]
    if rotated and rotate is None:
        logger.warning(
            "'%s' is no camera of the parameters, so it is not rotated. If it comes from '%s', "
            'say so with --camera, or `camera:` in a spec.',
            *(source.path, rotated[0]),
        )
    detect_blind = not isinstance(source, Picture) and all(each.detect_blind for each in cameras)
    return CameraBinding(NO_TOPIC, '', rotate or 0, detect_blind)


def no_topics_error(source: Source, topic: str) -> BadRequestError:
    return BadRequestError(
        f"'{source.path}' is not a bag, so it has no topics. Leave out the topic {topic}."
    )
