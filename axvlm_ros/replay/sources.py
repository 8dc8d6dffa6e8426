"""A path -> its source: a bag, a video, a picture or a folder of pictures."""

import os
import re
from pathlib import Path

from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.extras import needs
from axvlm_ros.replay.bags import files
from axvlm_ros.replay.media.containers import is_heif, is_video
from axvlm_ros.replay.media.pictures import SUFFIXES, Folder, Picture, list_folder
from axvlm_ros.replay.source import Source

_STORAGE_NAME = re.compile(r'.*\.(db3|mcap|bag)(\.zstd?)?')


def open_source(path: Path, *, sensors: bool = False) -> Source:
    """With `sensors`, a bag's CameraInfo and TF are indexed too."""
    if is_recording(path):
        with needs('bags'):
            from axvlm_ros.replay.bags.bag import Bag
        return Bag(path, sensors=sensors)
    if not os.access(path, os.R_OK):
        raise BadRequestError(
            f"There is no bag, video or picture at '{path}'. No such file can be read; check the "
            'path.'
        )
    if path.is_dir():
        return Folder(path)
    if is_heif(path):
        raise BadFrameError(f"'{path}' is a HEIC or AVIF picture. Convert it to JPEG or PNG.")
    if is_video(path):
        with needs('video'):
            from axvlm_ros.replay.media.video import Video
        return Video(path)
    try:
        return Picture(path)
    except BadFrameError as error:
        if path.suffix.lower() in SUFFIXES:
            raise
        raise BadFrameError(
            f'{error} Nor is it a video (MP4, MOV, MKV, WebM, AVI) or a bag (MCAP, sqlite3, ROS 1).'
        ) from error


def is_recording(path: Path) -> bool:
    """Whether it is read as a bag. Among pictures, a stray database or archive makes none."""
    if not files.is_bag(path):
        return False
    if not path.is_dir() or not list_folder(path)[0]:
        return True
    return any(_is_of_a_bag(file) for file in path.glob('[!.]*') if files.is_bag(file))


def _is_of_a_bag(file: Path) -> bool:
    if not file.is_file() or not os.access(file, os.R_OK):
        return False
    with file.open('rb') as stream:
        start = stream.read(200)
    if file.name == files.METADATA:  # A set of pictures may have its own.
        return b'rosbag2_bagfile_information' in start
    is_storage = start.startswith((files.MCAP, files.ROS1)) or _STORAGE_NAME.fullmatch(file.name)
    return bool(is_storage) and files.OUR_LIBRARY.encode() not in start


def is_one_picture(path: Path) -> bool:
    """For a file that is missing, its name has to tell."""
    if not os.access(path, os.R_OK):
        return path.suffix.lower() in SUFFIXES
    return not (path.is_dir() or files.is_bag(path) or is_video(path))


def picture_file(source: Source, number: int) -> Path | None:
    """The file of that frame, in a folder or as a lone picture."""
    if isinstance(source, Folder):
        return source.files[number]
    return source.path if isinstance(source, Picture) else None


def file_name(source: Source, number: int) -> str:
    """Of that frame in a folder; else ''."""
    return source.files[number].name if isinstance(source, Folder) else ''
