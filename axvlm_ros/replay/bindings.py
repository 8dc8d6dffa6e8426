"""Which of the node's cameras a bag's topic stands for, and so how its frames are treated."""

import logging
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.dispatch.settings import CameraSettings
from axvlm_ros.frames.overrides import overrule
from axvlm_ros.replay.bags.topics import choose_topic, find_topic, is_video_topic, recorded_twins

if TYPE_CHECKING:
    from axvlm_ros.replay.bags.bag import Bag

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CameraBinding:
    topic: str
    camera: str
    """Its name in the node's parameters; empty if it has none there."""
    rotate: int
    detect_blind: bool = CameraSettings.detect_blind
    encoding: str = ''
    bit_depth: int = 0

    @property
    def parameters(self) -> dict[str, Any]:
        """Those of a node's camera that treats frames in this way."""
        names = ('rotate', 'detect_blind', 'encoding', 'bit_depth')
        return {name: getattr(self, name) for name in names}

    def scene(self, message: Any) -> Scene:
        message = overrule(message, self.encoding, self.bit_depth)
        return Scene([message], self.camera, self.rotate, detect_blind=self.detect_blind)


def bind_camera(
    bag: 'Bag', settings: Settings, topic: str | None, camera: str | None
) -> CameraBinding:
    """Whichever of `topic` and `camera` is missing follows from the other, or from the bag."""
    names = [settings.camera_name(camera, 'This')] if camera else list(settings.cameras)
    # The default topic says nothing about the bag: a launch file remaps it.
    recorded = {
        name: twins
        for name in names
        if settings.camera[name].topic != CameraSettings.topic
        and (twins := recorded_twins(bag, settings.camera[name].topic))
    }
    if camera and not topic and not recorded and len(settings.cameras) > 1:
        topic = settings.camera[camera].topic  # Never answer for it from another camera's frames.
    wanted = topic or next((twins[0] for twins in recorded.values()), None)
    found = find_topic(bag, wanted) if wanted else None
    matching = [name for name in recorded if found in recorded[name]]
    if matching or camera or (len(names) == 1 and not recorded):
        name = (matching or names)[0]
        own = settings.camera[name]
        topic = choose_topic(bag, wanted, own.encoding)
        if not wanted and own.topic != CameraSettings.topic:
            logger.warning("Camera '%s': the bag has no %s; using %s.", name, own.topic, topic)
        encoding = '' if is_video_topic(bag, topic) else own.encoding  # That comes as rgb8.
        return CameraBinding(topic, name, own.rotate, own.detect_blind, encoding, own.bit_depth)
    topic = choose_topic(bag, wanted)
    if any(each.rotate for each in settings.camera.values()):
        logger.warning('No camera in the parameters has the topic %s, so it is not rotated.', topic)
    return CameraBinding(topic, '', 0)
