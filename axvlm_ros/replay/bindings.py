"""Which of the node's cameras a bag's topic stands for, and so how its frames are treated."""

import logging
from dataclasses import dataclass
from typing import Any

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.dispatch.settings import CameraSettings
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.topics import choose_topic, find_topic

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class CameraBinding:
    topic: str
    camera: str
    """Its name in the node's parameters; empty if it has none there."""
    rotate: int
    detect_blind: bool = CameraSettings.detect_blind

    def scene(self, message: Any) -> Scene:
        return Scene([message], self.camera, self.rotate, detect_blind=self.detect_blind)


def bind_camera(
    bag: Bag, settings: Settings, topic: str | None, camera: str | None
) -> CameraBinding:
    """Whichever of `topic` and `camera` is missing follows from the other, or from the bag."""
    names = [settings.camera_name(camera, 'This')] if camera else list(settings.cameras)
    # The default topic says nothing about the bag: a launch file remaps it.
    recorded = {
        name: found
        for name in names
        if settings.camera[name].topic != CameraSettings.topic
        and (found := find_topic(bag, settings.camera[name].topic))
    }
    if camera and not topic and not recorded and len(settings.cameras) > 1:
        topic = settings.camera[camera].topic  # Never answer for it from another camera's frames.
    is_guess = not topic and not recorded
    topic = choose_topic(bag, topic or next(iter(recorded.values()), None))
    matching = [
        name for name in recorded if topic in (recorded[name], f'{recorded[name]}/compressed')
    ]
    if matching or camera or (len(names) == 1 and not recorded):
        name = (matching or names)[0]
        wanted = settings.camera[name]
        if is_guess and wanted.topic != CameraSettings.topic:
            logger.warning("Camera '%s': the bag has no %s; using %s.", name, wanted.topic, topic)
        return CameraBinding(topic, name, wanted.rotate, wanted.detect_blind)
    if any(each.rotate for each in settings.camera.values()):
        logger.warning('No camera in the parameters has the topic %s, so it is not rotated.', topic)
    return CameraBinding(topic, '', 0)
