"""The records of an MCAP file (https://mcap.dev/spec), of the ros2 or the ros1 profile."""

import struct
from contextlib import suppress
from typing import Any, BinaryIO

from mcap.opcode import Opcode

from axvlm_ros.replay.bags.files import MCAP
from axvlm_ros.replay.bags.records import (
    PARSE_ERRORS,
    Channel,
    Chunk,
    End,
    Message,
    MessageIndex,
    Record,
    Schema,
    Summary,
    crc_of,
    read_exactly,
    skip_to,
)

_RECORD = struct.Struct('<BQ')  # opcode, length
_MESSAGE = struct.Struct('<HIqq')  # channel, sequence, log time, publish time
_CHUNK = struct.Struct('<qqQI')  # start time, end time, size, CRC
_STATISTICS = struct.Struct('<26xq8x')  # start time, among six counts and the end time
_FOOTER = struct.Struct('<B8xQ8xI8x')  # opcode, the summary's start, and its CRC before the magic
_U16, _U32, _U64 = map(struct.Struct, ('<H', '<I', '<Q'))


class McapParser:
    magic = MCAP

    def record(self, file: BinaryIO, size: int) -> Record | None:
        start = file.tell()
        opcode, length = _read(_RECORD, file, size)
        end = file.tell() + length
        if opcode == Opcode.CHUNK:
            first, last, unpacked, crc = _read(_CHUNK, file, size)
            compression = _sized(file, size).decode()
            (packed,) = _read(_U64, file, size)
            if file.tell() + packed > end:
                raise ValueError("a chunk's data is longer than the chunk")
            chunk = Chunk(start, file.tell(), packed, compression, unpacked, crc, (first, last))
            skip_to(file, min(end, size), size)
            return chunk
        if not opcode or end > size:
            raise EOFError('a record is cut short')
        record = self._parse(opcode, file, start, end)
        skip_to(file, end, size)
        return record

    def payload(self, file: BinaryIO, size: int) -> bytes:
        _, length = _read(_RECORD, file, size)
        _read(_MESSAGE, file, size)
        return read_exactly(file, length - _MESSAGE.size, size)

    def summary(self, file: BinaryIO, size: int) -> Summary | None:
        file.seek(max(len(MCAP), size - len(MCAP)))
        if file.read() != MCAP:
            return None
        with suppress(*PARSE_ERRORS):
            return self._summary(file, size)
        return Summary()

    def _summary(self, file: BinaryIO, size: int) -> Summary:
        footer = file.seek(max(0, size - _FOOTER.size))
        opcode, start, crc = _read(_FOOTER, file, size)
        if opcode != Opcode.FOOTER or start > footer:
            raise ValueError('the footer is damaged')
        start = start or footer
        if crc and crc_of(file, start, size - len(MCAP) - _U32.size) != crc:
            raise ValueError('the summary fails its checksum')
        summary = Summary(has_crc=bool(crc) and start < footer)
        file.seek(start)
        while (start := file.tell()) < footer:
            opcode, length = _read(_RECORD, file, footer)
            end = min(file.tell() + length, size)
            if opcode == Opcode.STATISTICS:
                (summary.start,) = _read(_STATISTICS, file, end)
                summary.counts.update(dict(struct.iter_unpack('<HQ', _sized(file, end))))
            elif opcode in (Opcode.SCHEMA, Opcode.CHANNEL):
                summary.definitions.add(self._parse(opcode, file, start, end))
            elif not opcode:
                raise ValueError('the summary is blank')
            skip_to(file, end, footer)
        return summary

    def _parse(self, opcode: int, file: BinaryIO, start: int, end: int) -> Record | None:
        match opcode:
            case Opcode.MESSAGE:
                channel, _, time, _ = _read(_MESSAGE, file, end)
                return Message(start, time, channel)
            case Opcode.MESSAGE_INDEX:
                (channel,) = _read(_U16, file, end)
                entries = struct.iter_unpack('<qq', _sized(file, end))
                return MessageIndex([(offset, time, channel) for time, offset in entries])
            case Opcode.SCHEMA:
                (number,) = _read(_U16, file, end)
                return Schema(number, _sized(file, end).decode())
            case Opcode.CHANNEL:
                (number,), (schema,) = _read(_U16, file, end), _read(_U16, file, end)
                topic, serialization = _sized(file, end).decode(), _sized(file, end).decode()
                return Channel(number, topic, schema, serialization)
            case Opcode.DATA_END:
                if end - file.tell() > 16:  # One flipped bit makes this of a message index.
                    raise ValueError('the end of the data is too long')
                return End(start, *_read(_U32, file, end))
        return None


def _read(fields: struct.Struct, file: BinaryIO, size: int) -> tuple[Any, ...]:
    return fields.unpack(read_exactly(file, fields.size, size))


def _sized(file: BinaryIO, size: int) -> bytes:
    (length,) = _read(_U32, file, size)
    return read_exactly(file, length, size)
