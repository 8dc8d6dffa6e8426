"""The records of an MCAP file (https://mcap.dev/spec), of the ros2 or the ros1 profile."""

import struct
from typing import BinaryIO

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import EndOfFile
from mcap.opcode import Opcode

from axvlm_ros.replay.bags.chunked import (
    Channel,
    Chunk,
    End,
    Messages,
    Record,
    Schema,
    read_exactly,
    skip_to,
)
from axvlm_ros.replay.bags.files import MCAP

_RECORD = struct.Struct('<BQ')  # opcode, length
_MESSAGE = struct.Struct('<HIqq')  # channel, sequence, log time, publish time
_CHUNK = struct.Struct('<QQQII')  # start time, end time, size, CRC, length of the codec's name


class McapParser:
    magic = MCAP

    def record(self, file: BinaryIO, size: int) -> Record | None:
        start = file.tell()
        opcode, length = _RECORD.unpack(read_exactly(file, _RECORD.size, size))
        end = file.tell() + length
        if opcode == Opcode.CHUNK:
            *_, crc, name_length = _CHUNK.unpack(read_exactly(file, _CHUNK.size, size))
            compression = read_exactly(file, name_length, size).decode()
            (data_length,) = struct.unpack('<Q', read_exactly(file, 8, size))
            chunk = Chunk(file.tell(), data_length, compression, crc)
            skip_to(file, min(end, size), size)
            return chunk
        if not opcode or end > size:
            raise EOFError
        try:
            record = self._parse(opcode, file, start, end)
        except EndOfFile as error:
            raise EOFError from error
        skip_to(file, end, size)
        return record

    def payload(self, file: BinaryIO, size: int) -> bytes:
        _, length = _RECORD.unpack(read_exactly(file, _RECORD.size, size))
        read_exactly(file, _MESSAGE.size, size)
        return read_exactly(file, length - _MESSAGE.size, size)

    def _parse(self, opcode: int, file: BinaryIO, start: int, end: int) -> Record | None:
        match opcode:
            case Opcode.SCHEMA:
                schema = records.Schema.read(ReadDataStream(file))
                return Schema(schema.id, schema.name)
            case Opcode.CHANNEL:
                channel = records.Channel.read(ReadDataStream(file))
                return Channel(
                    channel.id, channel.topic, channel.schema_id, channel.message_encoding
                )
            case Opcode.MESSAGE:
                number, _, time, _ = _MESSAGE.unpack(read_exactly(file, _MESSAGE.size, end))
                return Messages(number, [(time, start)])
            case Opcode.MESSAGE_INDEX:
                number, length = struct.unpack('<HI', read_exactly(file, 6, end))
                entries = struct.iter_unpack('<qq', read_exactly(file, length, end))
                return Messages(number, entries, in_last_chunk=True)
            case Opcode.DATA_END:
                return End()
        return None
