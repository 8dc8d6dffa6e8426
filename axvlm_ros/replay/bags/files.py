"""Which files make up a bag and what each one is, told from content and never from a suffix."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import yaml

from axvlm_ros.errors import BadRequestError

MCAP, ROS1, SQLITE, ZSTD = b'\x89MCAP0\r\n', b'#ROSBAG V2.0\n', b'SQLite format 3\0', b'(\xb5/\xfd'
METADATA = 'metadata.yaml'


def split_part(path: str | os.PathLike[str]) -> tuple[Path, int | None]:
    """`drive#2` is the second part of `drive`, unless a file or a folder has that very name."""
    match = re.fullmatch(r'(.+)#([0-9]{1,9})', os.fspath(path), re.DOTALL)
    if match and not os.path.lexists(path):
        return Path(match[1]), int(match[2])
    return Path(path), None


def is_bag(path: str | os.PathLike[str]) -> bool:
    """Whether this is a recording, rather than a picture, a video or a folder of pictures."""
    path, _ = split_part(path)
    try:
        if path.is_dir():
            return any(is_bag(child) for child in path.iterdir() if child.is_file())
        return path.is_file() and (path.name == METADATA or magic_of(path) is not None)
    except OSError:
        return False


def magic_of(path: Path) -> bytes | None:
    with path.open('rb') as file:
        start = file.read(16)
    return next((magic for magic in (MCAP, ROS1, SQLITE, ZSTD) if start.startswith(magic)), None)


def storage_files(path: Path) -> list[Path]:
    """The files of one recording, in the order of their numbers."""
    if not path.exists():
        raise BadRequestError(f"There is no bag at '{path}'. Check the path.")
    if not is_bag(path):
        raise BadRequestError(
            f"'{path}' is not a bag. Give a ROS 2 bag folder, or an MCAP, sqlite3 or ROS 1 file."
        )
    if path.is_file() and path.name != METADATA:
        return [path]
    folder = path if path.is_dir() else path.parent
    return _listed_files(folder) or _found_files(folder)


def decompressed(path: Path, scratch: Callable[[], Path]) -> Path:
    """A zstd-compressed file as a temporary plain one, as far as it is whole."""
    import zstandard

    if magic_of(path) != ZSTD:
        return path
    plain = scratch()
    with path.open('rb') as source, plain.open('wb') as target, suppress(zstandard.ZstdError):
        zstandard.ZstdDecompressor().copy_stream(source, target)
    return plain


def _listed_files(folder: Path) -> list[Path]:
    """What metadata.yaml lists; nothing else in it is needed, or trusted."""
    try:
        metadata = yaml.safe_load((folder / METADATA).read_bytes())
        names = metadata['rosbag2_bagfile_information']['relative_file_paths']
        files = [folder / Path(name).name for name in names]
    except (OSError, yaml.YAMLError, KeyError, TypeError):
        return []
    if missing := [file.name for file in files if not file.is_file()]:
        raise BadRequestError(
            f"'{folder / METADATA}' lists {', '.join(missing)}, which is missing. "
            f'Restore it, or move {METADATA} away to read the files that are there.'
        )
    return files


def _found_files(folder: Path) -> list[Path]:
    files = [file for file in folder.iterdir() if file.is_file() and magic_of(file)]
    # A recorder that dies while it compresses a file leaves both forms.
    files = sorted(file for file in files if file.with_suffix('') not in set(files) - {file})
    if not files:
        raise BadRequestError(f"'{folder}' holds no MCAP, sqlite3 or ROS 1 file. Check the path.")
    if len(files) == 1:
        return files
    parts = [re.fullmatch(r'(.*?)(?:[\d-]{19})?_(\d+)(?:\.\w+)*', file.name) for file in files]
    numbers = {int(part[2]): file for part, file in zip(parts, files, strict=True) if part}
    if len(numbers) < len(files) or len({part[1] for part in parts if part}) > 1:
        raise BadRequestError(
            f"'{folder}' holds several recordings: {', '.join(file.name for file in files)}. "
            'Name one of them.'
        )
    return [numbers[number] for number in sorted(numbers)]
