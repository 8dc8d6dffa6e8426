"""The records of a ROS 1 bag (https://wiki.ros.org/Bags/Format/2.0)."""

import io
import struct
from contextlib import suppress
from typing import BinaryIO

from axvlm_ros.replay.bags.files import ROS1
from axvlm_ros.replay.bags.records import (
    PARSE_ERRORS,
    Channel,
    Chunk,
    End,
    Message,
    MessageIndex,
    Record,
    Summary,
    read_exactly,
    skip_to,
)

_MESSAGE, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = 2, 4, 5, 6, 7
_INDEX_ENTRY = struct.Struct('<III')  # seconds, nanoseconds, offset


class Ros1Parser:
    magic = ROS1

    def record(self, file: BinaryIO, size: int) -> Record | None:
        start = file.tell()
        header = _fields(_block(file, size))
        length = _number(read_exactly(file, 4, size))
        opcode = _number(header[b'op'])
        if opcode == _CHUNK:
            # A chunk's length is written when it is finished; the open one runs to the end.
            unpacked = _number(header[b'size']) if length else None
            compression = header[b'compression'].decode()
            chunk = Chunk(start, file.tell(), length or size, compression, unpacked)
            file.seek(min(chunk.offset + chunk.length, size))
            return chunk
        if opcode == _CONNECTION:
            message_type = _fields(read_exactly(file, length, size))[b'type'].decode()
            return Channel(
                _number(header[b'conn']), header[b'topic'].decode(), message_type, 'ros1'
            )
        if opcode == _INDEX:
            if length != _number(header[b'count']) * _INDEX_ENTRY.size:
                raise ValueError("an index's length does not fit its count")
            entries = _INDEX_ENTRY.iter_unpack(read_exactly(file, length, size))
            channel = _number(header[b'conn'])
            return MessageIndex([(offset, s * 10**9 + ns, channel) for s, ns, offset in entries])
        skip_to(file, file.tell() + length, size)
        if opcode == _MESSAGE:
            return Message(start, _time(header[b'time']), _number(header[b'conn']))
        return End() if opcode == _CHUNK_INFO and b'chunk_pos' in header else None

    def payload(self, file: BinaryIO, size: int) -> bytes:
        _block(file, size)
        return _block(file, size)

    def summary(self, file: BinaryIO, size: int) -> Summary | None:
        with suppress(*PARSE_ERRORS):
            return self._summary(file, size)
        return None

    def _summary(self, file: BinaryIO, size: int) -> Summary:
        file.seek(len(ROS1))
        bag, summary = _fields(_block(file, size)), Summary()
        skip_to(file, _number(bag[b'index_pos']), size)
        for _ in range(_number(bag[b'conn_count'])):
            summary.definitions.add(self.record(file, size))
        for _ in range(_number(bag[b'chunk_count'])):
            info = _fields(_block(file, size))
            span = _time(info[b'start_time']), _time(info[b'end_time'])
            summary.spans[_number(info[b'chunk_pos'])] = span
            summary.counts.update(dict(struct.iter_unpack('<II', _block(file, size))))
        return summary


def _block(file: BinaryIO, size: int) -> bytes:
    return read_exactly(file, _number(read_exactly(file, 4, size)), size)


def _fields(header: bytes) -> dict[bytes, bytes]:
    file, fields = io.BytesIO(header), {}
    while file.tell() < len(header):
        name, equals, value = _block(file, len(header)).partition(b'=')
        if not equals:
            raise ValueError("a record's header has a field with no name")
        fields[name] = value
    return fields


def _number(data: bytes) -> int:
    return int.from_bytes(data[:8], 'little')


def _time(data: bytes) -> int:
    return _number(data[:4]) * 10**9 + _number(data[4:8])
