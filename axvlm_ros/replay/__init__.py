"""What the robot would have said about a recording: sources -> frames -> checks -> reports.

A source is a bag, a video, a picture or a folder of pictures. Only a bag needs the `bags` extra.
"""

import os
from pathlib import Path

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.replay.bags.files import is_bag
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.sampling import locate_moment
from axvlm_ros.replay.source_binding import bind_source
from axvlm_ros.replay.sources import open_source

__all__ = ['frame_at', 'is_bag', 'scene_at']


def frame_at(
    path: str | os.PathLike[str], topic: str | None, seconds: float, max_frame_age: float
) -> BagFrame:
    """The frame that the node would have used, `seconds` after the source's start."""
    with open_source(Path(path)) as source:
        topic = bind_source(source, Settings(), topic, None).topic
        return source.frame(topic, source.locate(topic, seconds, max_frame_age))


def scene_at(
    path: str | os.PathLike[str],
    settings: Settings,
    topic: str | None,
    seconds: float | None,
    camera: str | None = None,
) -> Scene:
    """That frame as a node with these settings would see it: from its camera, and upright."""
    with open_source(Path(path)) as source:
        binding = bind_source(source, settings, topic, camera)
        number = locate_moment(source, binding.topic, seconds, settings.max_frame_age)
        return binding.scene(source.frame(binding.topic, number).message())
