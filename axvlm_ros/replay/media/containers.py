"""What a video file's structure tells: that it is one, and which of its bytes are damaged.

FFmpeg's demuxers pass over such damage without an error, which looks like a variable frame rate.
"""

import os
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

END = sys.maxsize
"""Where damage stops if nothing after it can be used."""

_HEIF_BRANDS = (b'heic', b'heix', b'heim', b'heis', b'hevc', b'mif1', b'msf1', b'avif', b'avis')
_AVI_CHUNK = re.compile(rb'\d\d[a-zA-Z_\d]{2}|ix\d\d|idx1|indx|JUN[KQ]')
_EBML, _SEGMENT, _CLUSTER, _CRC = map(bytes.fromhex, ['1a45dfa3', '18538067', '1f43b675', 'bf'])
_MATROSKA_OTHERS = (
    '1a45dfa3 114d9b74 1549a966 1654ae6b 1c53bb6b 1941a469 1043a770 1254c367 '  # Beside clusters.
    'e7 5854 a7 ab a3 a0 af ec bf'  # In them.
)
_MATROSKA_IDS = {_SEGMENT, _CLUSTER, *map(bytes.fromhex, _MATROSKA_OTHERS.split())}
_PIECE = 2**16


def demuxer(file: Path) -> str:
    """FFmpeg's name for its container, or ''. Left to guess, it would also follow a playlist."""
    start = _start(file)
    if start[4:8] == b'ftyp':
        return '' if is_heif(file) else 'mov'
    return 'matroska' if start[:4] == _EBML else 'avi' if start[8:] == b'AVI ' else ''


def is_video(file: Path) -> bool:
    """MP4 and MOV, Matroska and WebM, or AVI."""
    return bool(demuxer(file))


def is_heif(file: Path) -> bool:
    """A phone's photo that starts like an MP4. FFmpeg would give one of its tiles."""
    start = _start(file)
    return start[4:8] == b'ftyp' and start[8:] in _HEIF_BRANDS


def find_damage(file: Path) -> list[range]:
    """The stretches of bytes that are damaged or missing, in order."""
    walk = {'mov': _mp4_damage, 'avi': _avi_damage}.get(demuxer(file), _matroska_damage)
    with file.open('rb') as stream:
        return list(walk(stream, stream.seek(0, os.SEEK_END)))


def start_of_zeros(file: Path) -> int:
    """Of those that fill its end, as after a power cut or a stopped download; else END."""
    with file.open('rb') as stream:
        start = length = stream.seek(0, os.SEEK_END)
        while start and not (data := _read(stream, max(0, start - _PIECE), start).rstrip(b'\0')):
            start = max(0, start - _PIECE)
    start = start and max(0, start - _PIECE) + len(data)
    return start if length - start >= 512 else END


def _start(file: Path) -> bytes:
    if not file.is_file() or not os.access(file, os.R_OK):  # A pipe can be read only once.
        return b''
    with file.open('rb') as stream:
        return stream.read(12)


def _read(stream: BinaryIO, start: int, stop: int) -> bytes:
    stream.seek(start)
    return stream.read(stop - start)


def _pieces(stream: BinaryIO, start: int, stop: int) -> Iterator[bytes]:
    return (_read(stream, at, min(at + _PIECE, stop)) for at in range(start, stop, _PIECE))


def _mp4_damage(stream: BinaryIO, length: int) -> Iterator[range]:
    """Phones append data that is no box. Among fragments, that is damage."""
    at, previous, has_fragments = 0, b'', False
    while at < length:
        header = _read(stream, at, at + 16)
        kind, size = header[4:8], int.from_bytes(header[:4], 'big')
        size = int.from_bytes(header[8:], 'big') if size == 1 else size or length - at
        if has_fragments and kind == b'mdat' and previous not in (b'moof', b'free', b'uuid'):
            yield range(at, min(at + size, END - 1))
        if size < 8 or not kind.strip().isalnum() or at + size > length:
            if kind in (b'mdat', b'moof', b'moov'):
                yield range(length, END)
            elif has_fragments and b'mfra' not in (kind, previous):
                yield range(at, END)
            return
        at, previous, has_fragments = at + size, kind, has_fragments or kind == b'moof'


def _avi_damage(stream: BinaryIO, length: int) -> Iterator[range]:
    """A frame's time is the count of chunks before it, so none is known after damage."""
    at = frames_end = 0
    while at < max(length, frames_end):
        header = _read(stream, at, at + 12)
        kind, end = header[:4], at + 8 + int.from_bytes(header[4:8], 'little')
        if header[8:] == b'movi' and end - at < 2**32:  # One written as a stream has no size.
            frames_end = end
        if kind == b'RIFF' or (kind == b'LIST' and header[8:] in (b'movi', b'rec ')):
            at += 12
        elif at < frames_end and (end > min(length, frames_end) or not _AVI_CHUNK.fullmatch(kind)):
            yield range(at, END)
            return
        elif kind.strip().isalnum():
            at = end + (end - at) % 2
        else:
            return


def _matroska_damage(stream: BinaryIO, length: int) -> Iterator[range]:
    at, segment_end, cluster_end = 0, length, 0
    while at < segment_end:
        kind, start, size = _element(stream, at)
        end, in_cluster = start + (size or 0), at < cluster_end
        if kind == _SEGMENT:
            at, segment_end = start, end if size else length
        elif kind == _CLUSTER:
            at, cluster_end = start, end
        elif len(kind) == 4 and kind in _MATROSKA_IDS and end > length and cluster_end:
            return  # Only the cues or tags after the frames are cut.
        elif kind not in _MATROSKA_IDS or end > length or (in_cluster and end > cluster_end):
            yield (damage := range(at, _next_cluster(stream, at, length)))
            at, cluster_end = damage.stop, 0
        elif kind == _CRC and size == 4 and in_cluster and cluster_end <= length:
            crc = 0
            for piece in _pieces(stream, end, cluster_end):
                crc = zlib.crc32(piece, crc)
            if crc.to_bytes(4, 'little') != _read(stream, start, end):
                yield (damage := range(at, _next_cluster(stream, at, length)))
                end, cluster_end = damage.stop, 0
            at = end
        else:
            at = end


def _element(stream: BinaryIO, at: int) -> tuple[bytes, int, int | None]:
    """Its ID, where its data starts, and its size if that is known."""
    header = _read(stream, at, at + 18).ljust(18, b'\0')
    id_width = 9 - header[0].bit_length()  # An EBML number starts with a bit for each of its bytes.
    width = 9 - header[id_width].bit_length()
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(header[id_width : id_width + width], 'big') & unknown
    return header[:id_width], at + id_width + width, None if size == unknown else size


def _next_cluster(stream: BinaryIO, after: int, length: int) -> int:
    for at in range(after + 1, length, _PIECE):
        if (found := _read(stream, at, at + _PIECE + 3).find(_CLUSTER)) >= 0:
            return at + found
    return END
