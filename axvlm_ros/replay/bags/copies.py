"""Temporary copies of the files that cannot be read where they lie."""

import itertools
import shutil
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

import zstandard

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.bags.scratch import scratch_folder
from axvlm_ros.replay.bags.unpacking import fill, pieces

# A bag's compressed files may unpack to this many bytes, plus so many times their size.
ALLOWANCE, MAX_RATIO = 10**9, 1000
MAX_SHARE_OF_FREE_SPACE = 0.9


class Copies:
    """Those of one bag. They last until `cleanup` is closed."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._names = itertools.count()
        self._allowance = ALLOWANCE

    def new_path(self) -> Path:
        return self._folder / str(next(self._names))

    def unpacked(self, path: Path) -> Path:
        """A zstd file as a plain one, as far as it is whole. ValueError if none can be trusted."""
        plain, size = self.new_path(), path.stat().st_size
        self._allowance += MAX_RATIO * size
        room = int(shutil.disk_usage(self._folder).free * MAX_SHARE_OF_FREE_SPACE)
        limit = min(self._allowance, room)
        with path.open('rb') as source, plain.open('wb') as target:
            try:
                header = zstandard.get_frame_parameters(source.read(18))
            except zstandard.ZstdError as error:
                raise ValueError(f'it does not decompress: {error}') from error
            source.seek(0)
            fits = (
                header.content_size <= limit or header.content_size == zstandard.CONTENTSIZE_UNKNOWN
            )
            try:
                fits = fits and fill(target, pieces(source, size, 'zstd'), limit)
            except EOFError:
                pass  # The format inside shows where it is cut.
            except ValueError:
                if header.has_checksum:
                    raise
            self._allowance -= target.tell()
        if not fits:
            why = (
                f"'{self._folder.parent}' has room for. Set TMPDIR to a larger disk, or unpack it"
                if limit == room
                else 'is the limit for a file of its size. If it is sound, unpack it'
            )
            raise BadRequestError(
                f"'{path}' unpacks to more than the {limit / 1e6:,.0f} MB that {why} "
                'with `zstd -d`.'
            )
        return plain

    @cached_property
    def _folder(self) -> Path:
        return self._cleanup.enter_context(scratch_folder())
