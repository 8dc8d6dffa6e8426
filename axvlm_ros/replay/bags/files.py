"""Which files make up a bag and what each one is, told from content and never from a suffix."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.bags.splits import numbered, siblings
from axvlm_ros.yaml_file import load_file

MCAP, ROS1, SQLITE, ZSTD = b'\x89MCAP0\r\n', b'#ROSBAG V2.0\n', b'SQLite format 3\0', b'(\xb5/\xfd'
METADATA = 'metadata.yaml'
OUR_LIBRARY = 'axvlm_ros descriptions 1'
"""In the header of the MCAP files that `axvlm replay` writes."""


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
            return (path / METADATA).is_file() or any(map(_is_recorded, path.iterdir()))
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


def unlisted_warnings(path: Path, files: Sequence[Path]) -> list[str]:
    """A warning if metadata.yaml leaves out files that are named as this recording's."""
    others = [] if path in files else siblings(files, sorted(files[0].parent.iterdir()))
    if not others:
        return []
    return [
        f"'{files[0].parent / METADATA}' does not list {_names(others)}, which is therefore not "
        f'read. Move {METADATA} away to read every file.'
    ]


def _is_recorded(file: Path) -> bool:
    """Within a folder, hidden files and our own results are no part of a recording."""
    if file.name.startswith('.') or not file.is_file() or not magic_of(file):
        return False
    with file.open('rb') as stream:
        return OUR_LIBRARY.encode() not in stream.read(80)


def _listed_files(folder: Path) -> list[Path]:
    """What metadata.yaml lists; nothing else in it is needed, or trusted."""
    try:
        names = load_file(folder / METADATA)['rosbag2_bagfile_information']['relative_file_paths']
        files = list(dict.fromkeys(folder / Path(name).name for name in names))
    except (BadRequestError, KeyError, TypeError):
        return []
    if missing := [file for file in files if not os.path.isfile(file)]:  # noqa: PTH113
        raise BadRequestError(
            f"'{folder / METADATA}' lists {_names(missing)}, which is missing. "
            f'Restore it, or move {METADATA} away to read the files that are there.'
        )
    numbers = numbered(files)
    return sorted(files, key=numbers.__getitem__) if numbers else files


def _found_files(folder: Path) -> list[Path]:
    children = sorted(file for file in folder.iterdir() if file.is_file())
    found = set(filter(_is_recorded, children))
    # A recorder that dies while it compresses a file leaves both forms; so does `rosbag reindex`.
    files = sorted(
        file
        for file in found
        if not found & {file.with_suffix(''), folder / file.name.replace('.orig.', '.')} - {file}
    )
    if not files:
        raise BadRequestError(f"'{folder}' holds no MCAP, sqlite3 or ROS 1 file. Check the path.")
    # A file that has lost its very start still has its place in the recording.
    numbers = numbered(files + siblings(files, [file for file in children if not magic_of(file)]))
    if numbers:
        return sorted(numbers, key=numbers.__getitem__)
    if len(files) > 1:
        raise BadRequestError(
            f"'{folder}' holds several recordings: {_names(files)}. Name one of them."
        )
    return files


def _names(files: Sequence[Path]) -> str:
    more = f' and {len(files) - 10:,} more' if len(files) > 10 else ''
    return ', '.join(file.name[:255] for file in files[:10]) + more
