"""What a packet of H.264 or H.265 is, from its NAL headers alone. It needs no decoder."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from axvlm_ros.frames.video_sps import BitReader, Sps, read_h264_sps, read_h265_sps

_START_CODE = re.compile(b'\0\0\1')
_MAX_HEADER_UNITS = 64
_MAX_PARAMETER_SET = 4096  # Bytes.

# NAL unit types.
_H264_IDR, _H264_SEI, _H264_SPS = 5, 6, 7
_H265_CRA, _H265_VPS, _H265_SPS, _H265_SEI = 21, 32, 33, 39
_SLICES = {'h264': range(1, 6), 'hevc': range(32)}
_PARAMETER_SETS = {'h264': (7, 8), 'hevc': (32, 33, 34)}
_RECOVERY_POINT = b'\x06'  # An SEI's type.


class PartialPictureError(ValueError):
    """The packet continues the picture of an earlier one."""


@dataclass(frozen=True)
class Packet:
    """One coded picture."""

    data: memoryview
    sps: Sps
    parameter_sets: bytes
    """Those in force. Some cameras send them apart, or only once."""
    is_key: bool
    """Whether decoding may start here."""
    is_closed: bool
    """Whether no later picture refers to an earlier one, as after an IDR."""
    is_intra: bool
    follows_loss: bool = False


class PacketParser:
    """Takes a stream's packets in order. Their codec is told from the bytes, not from a label."""

    def __init__(self) -> None:
        self.codec = ''
        """Empty until parameter sets have come."""
        self._sps: Sps | None = None
        self._sets: dict[int, bytes] = {}
        self._joined_sets = b''
        self._next_frame_num = 0

    def parse(self, data: memoryview) -> Packet | None:
        """None if it holds no picture, or no SPS has come yet. Damage is a ValueError."""
        self.codec = codec = _codec_of(data) or self.codec
        if not codec:
            return None
        headers: dict[int, list[memoryview]] = {}
        for _, unit in zip(range(_MAX_HEADER_UNITS), _nal_units(data), strict=False):
            if (kind := _type_of(unit, codec)) in _SLICES[codec]:
                self._keep_parameter_sets(headers)
                return self._picture(data, unit, headers, self._sps) if self._sps else None
            headers.setdefault(kind, []).append(unit)
        self._keep_parameter_sets(headers)
        return None

    def _keep_parameter_sets(self, headers: dict[int, list[memoryview]]) -> None:
        kinds = _PARAMETER_SETS[self.codec]
        if self.codec == 'h264' and _H264_SPS in headers:
            self._sps = read_h264_sps(headers[_H264_SPS][-1][1:])
        elif self.codec == 'hevc' and _H265_SPS in headers:
            self._sps = read_h265_sps(headers[_H265_SPS][-1][2:])
        for kind in headers.keys() & kinds:
            self._sets[kind] = b''.join(b'\0\0\1' + unit for unit in headers[kind])
            self._joined_sets = b''.join(self._sets.get(each, b'') for each in kinds)

    def _picture(
        self, data: memoryview, unit: memoryview, headers: dict[int, list[memoryview]], sps: Sps
    ) -> Packet:
        if not _starts_picture(unit, self.codec):
            raise PartialPictureError
        kind = _type_of(unit, self.codec)
        if self.codec == 'hevc':  # Its decoder notices a loss by itself.
            is_key = 16 <= kind <= _H265_CRA
            return Packet(data, sps, self._joined_sets, is_key, 16 <= kind < _H265_CRA, is_key)

        reader = BitReader(unit[1:24])
        _, slice_type, _ = (reader.golomb() for _ in range(3))
        frame_num = reader.bits(sps.frame_num_bits)
        is_idr, is_intra, is_reference = kind == _H264_IDR, slice_type % 5 == 2, unit[0] >= 0x20
        is_recovery = any(sei[1:2] == _RECOVERY_POINT for sei in headers.get(_H264_SEI, ()))
        is_key = is_idr or is_recovery or (is_intra and _H264_SPS in headers)
        # FFmpeg paints over a missing H.264 picture and reports nothing, but this counter skips.
        follows_loss = not is_idr and frame_num != self._next_frame_num
        self._next_frame_num = (frame_num + is_reference) % (1 << sps.frame_num_bits)
        return Packet(data, sps, self._joined_sets, is_key, is_idr, is_intra, follows_loss)


def has_start_code(data: memoryview) -> bool:
    """Whether it begins as an Annex B byte stream does."""
    return bytes(data[:4]).startswith((b'\0\0\1', b'\0\0\0\1'))


def _codec_of(data: memoryview) -> str:
    """'h264' or 'hevc' if the packet opens with parameter sets, which the two number apart."""
    for _, unit in zip(range(8), _nal_units(data[:_MAX_PARAMETER_SET]), strict=False):
        if unit[:2] == bytes([_H265_VPS << 1, 1]):
            return 'hevc'
        if unit[0] in (0x27, 0x47, 0x67):  # An SPS, at each priority.
            return 'h264'
    return ''


def count_pictures(packet: Packet) -> int:
    """Unlike `PacketParser`, this reads the whole packet."""
    codec, data = packet.sps.codec, packet.data
    units = (data[found.end() : found.end() + 3] for found in _START_CODE.finditer(data))
    slices = (unit for unit in units if unit and _type_of(unit, codec) in _SLICES[codec])
    return sum(_starts_picture(unit, codec) for unit in slices)


def without_sei(packet: Packet) -> bytes:
    """Less its SEI units, but for recovery points: a faulty one would fail a sound picture."""
    codec = packet.sps.codec
    sei, header = (_H264_SEI, 1) if codec == 'h264' else (_H265_SEI, 2)
    units = filter(None, bytes(packet.data).split(b'\0\0\1')[1:])
    return b''.join(
        b'\0\0\1' + unit
        for unit in units
        if _type_of(unit, codec) != sei or unit[header:].startswith(_RECOVERY_POINT)
    )


def _nal_units(data: memoryview) -> Iterator[memoryview]:
    """Each one's first bytes: all of a parameter set."""
    for found in _START_CODE.finditer(data):
        unit = data[found.end() : found.end() + _MAX_PARAMETER_SET]
        end = _START_CODE.search(unit)
        if unit := unit[: end.start()] if end else unit:
            yield unit


def _type_of(unit: bytes | memoryview, codec: str) -> int:
    return unit[0] & 0x1F if codec == 'h264' else unit[0] >> 1 & 0x3F


def _starts_picture(unit: memoryview, codec: str) -> bool:
    """A picture's first slice has the first bit after the NAL header set, in both codecs."""
    return bytes(unit[1:2] if codec == 'h264' else unit[2:3]) >= b'\x80'
