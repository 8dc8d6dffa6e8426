"""The finder's encodings of frames, on disk, so that no frame is encoded twice.

An entry is a file that is named by the hash of all that it depends on, so it cannot be stale. It
is renamed into place and carries a checksum, so it needs neither a lock nor a sync.
"""

import hashlib
import logging
import os
import time
from contextlib import suppress
from pathlib import Path

from axvlm_ros.errors import spelled
from axvlm_ros.frames import Rgb

logger = logging.getLogger(__name__)

DEFAULT_MB = 4000.0

_CHECKSUM_BYTES = 32
_BATCH = 0.05
"""The share of the cache that is filled between two counts of what all processes have stored."""


def cache_key(space: str, picture: Rgb) -> str:
    """`picture` is what the encoder is given: decoded and upright."""
    digest = hashlib.sha256(repr((space, picture.shape)).encode())
    digest.update(picture.data)
    return digest.hexdigest()


class EncodingCache:
    """The least recently used entries go first, but never those of this run.

    Otherwise a search that is larger than the cache would evict each entry before its reuse.
    """

    def __init__(self, folder: Path, max_mb: float = DEFAULT_MB) -> None:
        self._folder = folder
        self._max_bytes = max_mb * 1e6
        self._started_ns = time.time_ns()
        self._room = 0.0
        self._is_storing = max_mb > 0

    def get(self, key: str) -> bytes | None:
        """None for an entry that is absent or damaged."""
        try:
            data = self._path(key).read_bytes() if self._max_bytes else b''
        except OSError:
            return None
        encoding = data[_CHECKSUM_BYTES:]
        if data[:_CHECKSUM_BYTES] != _checksum(key, encoding):
            return None
        with suppress(OSError):
            _mark_used(self._path(key))
        return encoding

    def put(self, key: str, encoding: bytes) -> None:
        """If it cannot be stored, warn once and store no more."""
        if not self._is_storing:
            return
        data = _checksum(key, encoding) + encoding
        try:
            if self._room < len(data):
                self._make_room(len(data))
            if self._room >= len(data):
                self._write(self._path(key), data)
                self._room -= len(data)
                return
            problem = f'is full at {self._max_bytes / 1e6:g} MB'
            remedy = f'Raise {spelled("cache_mb")}, or search fewer frames.'
        except OSError as error:
            problem = f'cannot be written ({error.strerror})'
            remedy = 'Make room there, or set AXVLM_CACHE to a writable folder.'
        self._is_storing = False
        logger.warning(
            "The cache '%s' %s, so the next search will encode the remaining frames again. %s",
            *(self._folder, problem, remedy),
        )

    def _path(self, key: str) -> Path:
        return self._folder / f'{key}.encoding'

    def _write(self, path: Path, data: bytes) -> None:
        partial = path.with_suffix(f'.{os.getpid()}.encoding')  # One that is left is evicted too.
        try:
            partial.write_bytes(data)
            _mark_used(partial)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        entries = []
        for path in self._folder.glob('*.encoding'):
            with suppress(FileNotFoundError):  # Another process has evicted it.
                stat = path.stat()
                entries.append((stat.st_mtime_ns, stat.st_size, path.name))
        wanted = max(size, _BATCH * self._max_bytes)
        free = self._max_bytes - sum(length for _, length, _ in entries)
        now = time.time_ns()
        for used, length, name in sorted(entries):
            if free < wanted and not self._started_ns <= used <= now:
                (self._folder / name).unlink(missing_ok=True)
                free += length
        self._room = min(free, wanted)


def _checksum(key: str, encoding: bytes) -> bytes:
    return hashlib.sha256(key.encode() + encoding).digest()


def _mark_used(path: Path) -> None:
    now = time.time_ns()  # The file system's own clock is coarser, and may be another machine's.
    os.utime(path, ns=(now, now))
