"""MCAP and ROS 1 files, which are both a sequence of compressed chunks, each followed by its index.

The libraries for these formats start from the summary at the file's end, which a power cut
takes away. Scanning forward from index to index needs no summary, and opens few chunks.
"""

import bz2
import io
import logging
import struct
import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, Protocol

import lz4.frame
import zstandard

from axvlm_ros.replay.bags.storage import Index, Reader, Stream, wanted_stream

logger = logging.getLogger(__name__)

NO_CHUNK = -1
PARSE_ERRORS = (ValueError, KeyError, OverflowError, EOFError, struct.error)


@dataclass(frozen=True, slots=True)
class Chunk:
    offset: int
    length: int
    compression: str
    crc: int = 0


@dataclass(frozen=True)
class Schema:
    id: int
    name: str


@dataclass(frozen=True)
class Channel:
    id: int
    topic: str
    schema: int | str
    """The message type's name, or the id of the Schema that has it."""
    serialization: str


@dataclass(frozen=True)
class Messages:
    """The (time, offset) of messages on a channel. With `in_last_chunk`, offsets are into it."""

    channel: int
    entries: Iterable[tuple[int, int]]
    in_last_chunk: bool = False


class End:
    """The mark of a file that was closed properly."""


Record = Chunk | Schema | Channel | Messages | End


class Parser(Protocol):
    """Reads the records of one file format."""

    magic: bytes

    def record(self, file: BinaryIO, size: int) -> Record | None:
        """Step over one record of a file of `size` bytes; EOFError if it isn't whole."""

    def payload(self, file: BinaryIO, size: int) -> bytes:
        """The data of the message record that starts here."""


def read_exactly(file: BinaryIO, count: int, size: int) -> bytes:
    """Read exactly `count` bytes; a damaged length is never allocated."""
    if not 0 <= count <= size - file.tell():
        raise EOFError('a record is cut short')
    return file.read(count)


def skip_to(file: BinaryIO, position: int, size: int) -> None:
    if not file.tell() <= position <= size:
        raise EOFError('a record is cut short')
    file.seek(position)


class ChunkedStorage:
    """Addresses a message by its chunk's number and its offset in that chunk."""

    def __init__(self, path: Path, parser: Parser, wanted: Collection[str]) -> None:
        self.index = Index()
        self._path = path
        self._size = path.stat().st_size
        self._parser = parser
        self._wanted = wanted
        self._chunks: list[Chunk] = []
        self._unopened: list[int] = []
        self._schemas = {0: ''}
        self._channels: dict[int, Channel] = {}
        with path.open('rb') as file:
            file.seek(len(parser.magic))
            self._scan(file)

    def reader(self) -> Reader:
        unpack = lru_cache(maxsize=1)(self._unpack)

        def read(block: int, offset: int) -> bytes:
            if block == NO_CHUNK:
                with self._path.open('rb') as file:
                    file.seek(offset)
                    return self._parser.payload(file, self._size)
            data = unpack(block)
            chunk = io.BytesIO(data)
            chunk.seek(offset)
            return self._parser.payload(chunk, len(data))

        return read

    def _scan(self, file: BinaryIO) -> None:
        indexes: list[Messages] | None = None
        for record in self._records(file, self._size):
            if isinstance(record, Messages) and record.in_last_chunk:
                if indexes is not None:
                    indexes.append(record)
                continue
            if indexes is not None:
                self._index_last_chunk(indexes)
            indexes = [] if isinstance(record, Chunk) else None
            if isinstance(record, Chunk):
                self._chunks.append(record)
            elif isinstance(record, End):
                self.index.is_complete = True
                return
            else:
                self._index_record(record, NO_CHUNK)
        if indexes is not None:
            self._index_last_chunk([])  # The cut may have taken some of its indexes.

    def _index_last_chunk(self, indexes: list[Messages]) -> None:
        block = len(self._chunks) - 1
        if indexes:
            self._unopened.append(block)
        try:
            for record in indexes or self._chunk_records(block):
                self._index_record(record, block)
        except PARSE_ERRORS:
            self.index.damaged_after.append(self.index.end)

    def _index_record(self, record: Record | None, block: int) -> None:
        if isinstance(record, Messages):
            stream = self._stream_of(record.channel)
            for time, offset in record.entries:
                self.index.add(stream, time, block, offset)
        else:
            self._define(record)

    def _define(self, record: Record | None) -> None:
        if isinstance(record, Schema):
            self._schemas[record.id] = record.name
        elif isinstance(record, Channel):
            self._channels[record.id] = record

    def _stream_of(self, number: int) -> Stream | None:
        """A channel is defined at or before its first message, nearly always in the same chunk."""
        while True:
            if channel := self._channels.get(number):
                schema = channel.schema
                name = self._schemas.get(schema) if isinstance(schema, int) else schema
                if name is not None:
                    return wanted_stream(self._wanted, channel.topic, name, channel.serialization)
            if not self._unopened:
                return None
            try:
                for record in self._chunk_records(self._unopened.pop()):
                    self._define(record)
            except PARSE_ERRORS as error:
                logger.warning(
                    "'%s' is damaged (%s), so a topic may be missing.", self._path, error
                )

    def _chunk_records(self, block: int) -> Iterator[Record | None]:
        data = self._unpack(block)
        return self._records(io.BytesIO(data), len(data))

    def _records(self, file: BinaryIO, size: int) -> Iterator[Record | None]:
        """Records up to the first one that isn't whole."""
        while file.tell() < size:
            try:
                record = self._parser.record(file, size)
            except PARSE_ERRORS:
                return
            yield record

    def _unpack(self, block: int) -> bytes:
        """A chunk's records; of a cut chunk, as many bytes as can still be had."""
        chunk = self._chunks[block]
        length = min(chunk.length, self._size - chunk.offset)
        with self._path.open('rb') as file:
            file.seek(chunk.offset)
            data = _decompress(file.read(length), chunk.compression)
        if chunk.crc and length == chunk.length and zlib.crc32(data) != chunk.crc:
            raise ValueError('its chunk fails its checksum')
        return data


def _decompress(data: bytes, compression: str) -> bytes:
    try:
        match compression:
            case '' | 'none':
                return data
            case 'zstd':
                return zstandard.ZstdDecompressor().decompressobj().decompress(data)
            case 'lz4':
                return bytes(lz4.frame.LZ4FrameDecompressor().decompress(data))
            case 'bz2':
                return bz2.BZ2Decompressor().decompress(data)
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        raise ValueError(f'its chunk does not decompress: {error}') from error
    raise ValueError(f'its chunk has the unknown compression {compression!r}')
