"""A path -> its source: a bag, a video, a picture or a folder of pictures."""

import os
from pathlib import Path

from axvlm_ros.errors import BadRequestError
from axvlm_ros.extras import needs
from axvlm_ros.replay.bags.files import is_bag
from axvlm_ros.replay.media.pictures import Folder, Picture
from axvlm_ros.replay.playing import FrameSource as FrameSource
from axvlm_ros.replay.playing import TimedFrame as TimedFrame
from axvlm_ros.replay.source import Source


def open_source(path: Path, *, sensors: bool = False) -> Source:
    """With `sensors`, a bag's CameraInfo and TF are indexed too."""
    if is_bag(path):
        with needs('bags'):
            from axvlm_ros.replay.bags.bag import Bag
        return Bag(path, sensors=sensors)
    if not os.access(path, os.R_OK):
        raise BadRequestError(f"No such file can be read: '{path}'. Check the path.")
    return Folder(path) if path.is_dir() else Picture(path)


def picture_file(source: Source, number: int) -> Path | None:
    """The file of that frame, in a folder or as a lone picture."""
    if isinstance(source, Folder):
        return source.files[number]
    return source.path if isinstance(source, Picture) else None
