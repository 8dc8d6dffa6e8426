"""The records that MCAP and ROS 1 files have in common, and how to read them within bounds."""

import struct
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO, NamedTuple, Protocol

from axvlm_ros.replay.bags.storage import Listed
from axvlm_ros.replay.bags.unpacking import MAX_MESSAGE, check_size, pieces

PARSE_ERRORS = (ValueError, KeyError, OverflowError, EOFError, struct.error)


@dataclass(frozen=True, slots=True)
class Chunk:
    start: int
    """Where its record starts in the file. Its data is `length` bytes at `offset`."""
    offset: int
    length: int
    compression: str
    size: int | None
    """Unpacked; None if it was never finished."""
    crc: int = 0
    span: tuple[int, int] | None = None
    """Its earliest and its latest time."""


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


class Message(NamedTuple):
    """Where a message's record starts, in its chunk or else in the file."""

    offset: int
    time: int
    channel: int


@dataclass(frozen=True)
class MessageIndex:
    """One channel's messages in the chunk before it."""

    messages: list[Listed]


@dataclass(frozen=True)
class End:
    """The mark of a file that was closed properly. `crc`, unless 0, is of the `length` before."""

    length: int = 0
    crc: int = 0


Record = Chunk | Schema | Channel | Message | MessageIndex | End


@dataclass
class Definitions:
    schemas: dict[int, str] = field(default_factory=lambda: {0: ''})
    channels: dict[int, Channel] = field(default_factory=dict)

    def add(self, record: Record | None) -> None:
        if isinstance(record, Schema):
            self.schemas[record.id] = record.name
        elif isinstance(record, Channel):
            self.channels[record.id] = record

    def get(self, number: int) -> tuple[str, str, str] | None:
        """A channel's topic, message type and serialisation."""
        if not (channel := self.channels.get(number)):
            return None
        schema = channel.schema
        name = self.schemas.get(schema) if isinstance(schema, int) else schema
        return None if name is None else (channel.topic, name, channel.serialization)


@dataclass
class Summary:
    """What a closed file repeats at its end, to check the rest against."""

    has_crc: bool = False
    definitions: Definitions = field(default_factory=Definitions)
    counts: Counter[int] = field(default_factory=Counter)
    """Of messages, by channel; empty if it doesn't say."""
    start: int = 0
    """The earliest time; 0 if it doesn't say."""
    spans: dict[int, tuple[int, int]] = field(default_factory=dict)
    """By `Chunk.start`, for a format whose chunks don't state their own."""


class Parser(Protocol):
    """Reads one file format, from a file or a chunk of `size` bytes. It raises PARSE_ERRORS."""

    magic: bytes

    def record(self, file: BinaryIO, size: int) -> Record | None:
        """Step over one record; EOFError if it isn't whole."""

    def payload(self, file: BinaryIO, size: int) -> bytes:
        """The data of the message record that starts here."""

    def summary(self, file: BinaryIO, size: int) -> Summary | None:
        """None unless the file is seen to be closed; empty if it then says nothing sound."""


def records(parser: Parser, file: BinaryIO, size: int) -> Iterator[Record | None]:
    while file.tell() < size:
        yield parser.record(file, size)


def read_exactly(file: BinaryIO, count: int, size: int) -> bytes:
    """Read exactly `count` bytes; a damaged length is never allocated."""
    if not 0 <= count <= size - file.tell():
        raise EOFError('a record is cut short')
    check_size('a record', count, MAX_MESSAGE)
    return file.read(count)


def skip_to(file: BinaryIO, position: int, size: int) -> None:
    if not file.tell() <= position <= size:
        raise EOFError('a record is cut short')
    file.seek(position)


def crc_of(file: BinaryIO, start: int, end: int) -> int:
    file.seek(start)
    crc = 0
    for piece in pieces(file, end - start, 'none'):
        crc = zlib.crc32(piece, crc)
    return crc
