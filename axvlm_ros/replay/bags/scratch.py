"""Temporary folders that do not pile up: the next run removes what a killed one left."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = 'axvlm-'
_LOCK = '.axvlm-scratch'


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A folder in TMPDIR. Its lock says that it is in use, and ends with the process."""
    _remove_abandoned()
    with (
        tempfile.TemporaryDirectory(prefix=_PREFIX, ignore_cleanup_errors=True) as name,
        Path(name, 'new').open('wb') as lock,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(name, 'new').rename(Path(name, _LOCK))  # Only now can another run find it.
        yield Path(name)


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).glob(f'{_PREFIX}*'):
        with suppress(OSError):
            if folder.lstat().st_uid == os.getuid():
                with (folder / _LOCK).open('r+b') as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    shutil.rmtree(folder)
