"""Output files: checked before any work is done, and never left half written."""

import fcntl
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.bags.files import METADATA, OUR_LIBRARY, is_bag, split_part, storage_files

_SQLITE_SIDECARS = ('-wal', '-shm', '-journal')


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that would change an input, a recording or another output."""
    if not (wanted := list(filter(None, outputs))):
        return
    taken = {_identity(path): path for path in _extent(filter(None, inputs))}
    for output in wanted:
        with explain_write_errors(output):
            with suppress(FileNotFoundError):
                if not stat.S_ISREG(output.stat().st_mode):
                    raise BadRequestError(f"'{output}' is not a plain file. Name a file to write.")
            # For a link, both where it is and where it leads.
            for place in (output, output.parent.resolve() / output.name, output.resolve()):
                for path in (place, *place.parents) if place.is_absolute() else [place]:
                    if other := taken.get(_identity(path)):
                        raise BadRequestError(
                            f"Writing '{output}' would change '{other}', which this command also "
                            'uses. Choose another path.'
                        )
            if is_bag(output) and not _is_ours(output):
                raise BadRequestError(f"'{output}' is a recording. Choose another path.")
        taken[_identity(output)] = output
    for output in wanted:
        with explain_write_errors(output):
            output.parent.mkdir(parents=True, exist_ok=True)
            with _temporary(output):
                pass


def check_bag_folder(output: Path) -> None:
    """Refuse an MCAP among any recording's files: ROS, too, would take it for one of them."""
    for folder in {output.absolute().parent, Path(os.path.realpath(output)).parent}:
        files = _recorded_files(folder)
        has_first = any('_0.' in file.name for file in files)  # As recorders number them.
        is_numbered = has_first and (len(files) > 1 or files == [*folder.glob('[!.]*')])
        if is_numbered or _is_one_recording(folder):
            raise BadRequestError(
                f"'{output}' would lie among the files of the recording '{folder}', which then "
                'might not open. Choose another path, outside that folder.'
            )


def incomplete_path(path: Path) -> Path:
    """Where the result of a run that ends early goes, as it must not replace an earlier one."""
    return path.with_name(f'{path.stem}.incomplete{path.suffix}') if os.path.isfile(path) else path  # noqa: PTH113


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended well."""
    with explain_write_errors(path), _temporary(path) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())  # Some file systems tell only now that they are full.
        Path(file.name).replace(path.resolve())


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadRequestError(
            f"Cannot write '{path}': {error.strerror}. Choose another path."
        ) from error


@contextmanager
def _temporary(path: Path) -> Iterator[BinaryIO]:
    """One name for all runs, taken in turns, so that what a killed run left goes with the next."""
    target = path.resolve()
    temporary = target.with_name(f'.{target.name}.partial')
    while True:
        with open(temporary, 'wb', opener=_open_untruncated) as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            if _is_at(file, temporary):  # Or the run before has just moved it.
                try:
                    file.truncate()
                    yield file
                finally:
                    if _is_at(file, temporary):
                        temporary.unlink()
                return


def _open_untruncated(path: str, flags: int) -> int:
    return os.open(path, flags & ~os.O_TRUNC | os.O_NOFOLLOW, 0o666)


def _is_at(file: BinaryIO, path: Path) -> bool:
    status = os.fstat(file.fileno())
    return _identity(path) == (status.st_dev, status.st_ino)


def _identity(path: Path) -> tuple[int, int] | str:
    """The same for every name of one file, whether or not it exists yet."""
    try:
        status = path.stat()
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _extent(inputs: Iterable[Path]) -> list[Path]:
    """The files and folders that reading these depends on."""
    paths, folders, bag_folders = [], set(), set()
    for typed in inputs:
        whole, _ = split_part(typed)
        paths.append(typed)
        for path in (whole, Path(os.path.realpath(whole))):
            paths.append(path)
            with suppress(OSError):  # Whoever reads it says why that fails.
                if path.is_dir() or path.name == METADATA:
                    folders.add(path if path.is_dir() else path.parent)
                elif is_bag(path):
                    bag_folders.add(path.parent)
                    paths += [Path(f'{path}{suffix}') for suffix in _SQLITE_SIDECARS]
    for folder in {*folders, *filter(_is_one_recording, bag_folders)}:
        paths += [folder, *folder.glob('*')]  # Its files may be links to elsewhere.
    return paths


def _is_one_recording(folder: Path) -> bool:
    """Numbered bags in a folder that is also used for other things don't count."""
    return _has_metadata(folder) or 1 < len(_recorded_files(folder)) == len([*folder.glob('[!.]*')])


def _recorded_files(folder: Path) -> list[Path]:
    """Empty unless the folder opens as one recording."""
    try:
        return storage_files(folder)
    except (BadRequestError, OSError):
        return []


def _has_metadata(folder: Path) -> bool:
    return _begins_with(folder / METADATA, 'rosbag2_bagfile_information', 4096)


def _is_ours(path: Path) -> bool:
    return _begins_with(path, OUR_LIBRARY, 80)


def _begins_with(path: Path, text: str, within: int) -> bool:
    with suppress(OSError):
        if path.is_file():
            with path.open('rb') as file:
                return text.encode() in file.read(within)
    return False
