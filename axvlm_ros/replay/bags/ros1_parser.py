"""The records of a ROS 1 bag (https://wiki.ros.org/Bags/Format/2.0)."""

import io
import struct
from typing import BinaryIO

from axvlm_ros.replay.bags.chunked import (
    Channel,
    Chunk,
    End,
    Messages,
    Record,
    read_exactly,
    skip_to,
)
from axvlm_ros.replay.bags.files import ROS1

_MESSAGE, _INDEX, _CHUNK, _CHUNK_INFO, _CONNECTION = 2, 4, 5, 6, 7


class Ros1Parser:
    magic = ROS1

    def record(self, file: BinaryIO, size: int) -> Record | None:
        start = file.tell()
        header = _fields(_block(file, size))
        length = _number(read_exactly(file, 4, size))
        opcode = _number(header[b'op'])
        if opcode == _CHUNK:
            # A chunk's length is written when it is finished; the open one runs to the end.
            chunk = Chunk(file.tell(), length or size, header[b'compression'].decode())
            file.seek(min(chunk.offset + chunk.length, size))
            return chunk
        if opcode == _CONNECTION:
            message_type = _fields(read_exactly(file, length, size))[b'type'].decode()
            return Channel(
                _number(header[b'conn']), header[b'topic'].decode(), message_type, 'ros1'
            )
        if opcode == _INDEX:
            entries = struct.iter_unpack('<8sI', read_exactly(file, length, size))
            entries = ((_time(time), offset) for time, offset in entries)
            return Messages(_number(header[b'conn']), entries, in_last_chunk=True)
        skip_to(file, file.tell() + length, size)
        if opcode == _MESSAGE:
            return Messages(_number(header[b'conn']), [(_time(header[b'time']), start)])
        return End() if opcode == _CHUNK_INFO else None

    def payload(self, file: BinaryIO, size: int) -> bytes:
        _block(file, size)
        return _block(file, size)


def _block(file: BinaryIO, size: int) -> bytes:
    return read_exactly(file, _number(read_exactly(file, 4, size)), size)


def _fields(header: bytes) -> dict[bytes, bytes]:
    file, fields = io.BytesIO(header), {}
    while file.tell() < len(header):
        name, _, value = _block(file, len(header)).partition(b'=')
        fields[name] = value
    return fields


def _number(data: bytes) -> int:
    return int.from_bytes(data, 'little')


def _time(data: bytes) -> int:
    return _number(data[:4]) * 10**9 + _number(data[4:8])
