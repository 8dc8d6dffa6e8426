"""The contents of an MCAP or ROS 1 file's chunks, checked against what each chunk declares."""

import io
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from axvlm_ros.replay.bags.cache import Cache
from axvlm_ros.replay.bags.records import PARSE_ERRORS, Chunk, Parser, Record, records
from axvlm_ros.replay.bags.unpacking import MAX_CHUNK, LimitError, check_size, fill, pieces

# Several, as readers stand at several places: one reads ahead, and topics or parts interleave.
_UNPACKED = Cache(max_count=8, max_bytes=MAX_CHUNK)


class ChunkReader:
    def __init__(self, path: Path, size: int, parser: Parser) -> None:
        self._path = path
        self._size = size
        self._parser = parser
        self._faults: dict[int, tuple[type[ValueError], str]] = {}

    def close(self) -> None:
        _UNPACKED.forget(self)

    def is_cut(self, chunk: Chunk) -> bool:
        return chunk.size is None or chunk.offset + chunk.length > self._size

    def data(self, chunk: Chunk) -> bytes:
        """Of a cut chunk, as many bytes as can still be had. A bad one is unpacked only once."""
        if chunk.start not in self._faults:
            try:
                check_size('a chunk', chunk.size or 0, MAX_CHUNK)
                size = MAX_CHUNK if chunk.size is None else chunk.size
                return _UNPACKED.get(self, chunk.start, partial(self._unpack, chunk, size), size)
            except ValueError as error:
                kind = LimitError if isinstance(error, LimitError) else ValueError
                self._faults[chunk.start] = kind, str(error)
        kind, why = self._faults[chunk.start]
        raise kind(why)

    def records(self, chunk: Chunk) -> Iterator[Record | None]:
        data = self.data(chunk)
        try:
            yield from records(self._parser, io.BytesIO(data), len(data))
        except PARSE_ERRORS:
            if not self.is_cut(chunk):
                raise

    def _unpack(self, chunk: Chunk, size: int) -> bytes:
        target = io.BytesIO()
        with self._path.open('rb') as file:
            file.seek(chunk.offset)
            try:
                if not fill(target, pieces(file, chunk.length, chunk.compression), size):
                    raise ValueError(f'its chunk unpacks to more than {size:,} bytes')
            except EOFError as error:
                if not self.is_cut(chunk):
                    raise ValueError("its chunk's compressed data ends early") from error
        data = target.getvalue()
        if len(data) == size:
            if chunk.crc and zlib.crc32(data) != chunk.crc:
                raise ValueError('its chunk fails its checksum')
        elif not self.is_cut(chunk):
            raise ValueError(f'its chunk declares {size:,} bytes, and holds {len(data):,}')
        return data
