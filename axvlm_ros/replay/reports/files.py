"""Output files: checked before any work is done, and never left half written."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.bags.files import METADATA, is_bag

LIBRARY = 'axvlm_ros descriptions 1'
"""The `library` field of every MCAP that we write, which tells it from a recording."""


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that would replace an input, a recording or another output."""
    taken = [path.parent if path.name == METADATA else path for path in inputs if path]
    for output in filter(None, outputs):
        with explain_write_errors(output):
            with suppress(FileNotFoundError):
                if not stat.S_ISREG(output.stat().st_mode):
                    raise BadRequestError(f"'{output}' is not a plain file. Name a file to write.")
            for other in taken:
                if any(_is_same(path, other) for path in (output, *output.resolve().parents)):
                    raise BadRequestError(
                        f"Writing '{output}' would change '{other}', which this command also "
                        'uses. Choose another path.'
                    )
            if is_bag(output) and not _is_ours(output):
                raise BadRequestError(f"'{output}' is a recording. Choose another path.")
            output.parent.mkdir(parents=True, exist_ok=True)
            _temporary(output).touch()
            _temporary(output).unlink()
        taken.append(output)


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once the block has ended well."""
    temporary = _temporary(path)
    try:
        with explain_write_errors(path):
            with temporary.open('wb') as file:
                yield file
            temporary.replace(path.resolve())
    finally:
        temporary.unlink(missing_ok=True)


@contextmanager
def explain_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise BadRequestError(
            f"Cannot write '{path}': {error.strerror}. Choose another path."
        ) from error


def _temporary(path: Path) -> Path:
    return path.resolve().with_name(f'.{path.name}.{os.getpid()}.partial')


def _is_same(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def _is_ours(path: Path) -> bool:
    with path.open('rb') as file:
        return LIBRARY.encode() in file.read(80)
