"""What the robot would have said about a recording: bags -> frames -> checks -> reports.

Importing this needs nothing beyond the base install; reading a bag needs the `bags` extra.
"""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.extras import needs
from axvlm_ros.replay.bags.files import is_bag

if TYPE_CHECKING:
    from axvlm_ros.replay.bags.frame import BagFrame

__all__ = ['frame_at', 'is_bag', 'scene_at']


def frame_at(
    path: str | os.PathLike[str], topic: str | None, seconds: float, max_frame_age: float
) -> 'BagFrame':
    """The frame that the node would have used, `seconds` after the bag's start."""
    with needs('bags'):
        from axvlm_ros.replay.bags.bag import Bag
        from axvlm_ros.replay.bags.topics import choose_topic

    with Bag(Path(path)) as bag:
        topic = choose_topic(bag, topic)
        return bag.frame(topic, bag.locate(topic, seconds, max_frame_age))


def scene_at(
    path: str | os.PathLike[str], settings: Settings, topic: str | None, seconds: float
) -> Scene:
    """That frame as a node with these settings would see it: from its camera, and upright."""
    with needs('bags'):
        from axvlm_ros.replay.bags.bag import Bag
        from axvlm_ros.replay.bindings import bind_camera

    with Bag(Path(path)) as bag:
        binding = bind_camera(bag, settings, topic, None)
        frame = bag.frame(binding.topic, bag.locate(binding.topic, seconds, settings.max_frame_age))
    return binding.scene(frame.message())
