"""What a video file's outermost structure tells: that it is one, and whether it is all there."""

import os
from pathlib import Path
from typing import BinaryIO

_MATROSKA, _SEGMENT = b'\x1aE\xdf\xa3', b'\x18S\x80g'
_HEIF_BRANDS = (b'heic', b'heix', b'heim', b'heis', b'hevc', b'mif1', b'msf1', b'avif', b'avis')
_MAX_BOXES = 1_000_000


def is_video(file: Path) -> bool:
    """MP4 and MOV, Matroska and WebM, or AVI. FFmpeg would also follow a playlist's URLs."""
    start = _start(file)
    return (start[4:8] == b'ftyp' or start[:4] == _MATROSKA or is_avi(file)) and not is_heif(file)


def is_avi(file: Path) -> bool:
    return _start(file)[8:] == b'AVI '


def is_heif(file: Path) -> bool:
    """A phone's photo that starts like an MP4. FFmpeg would give one of its tiles."""
    start = _start(file)
    return start[4:8] == b'ftyp' and start[8:] in _HEIF_BRANDS


def is_cut(file: Path) -> bool:
    """Whether it is shorter than it says. One that was written as a stream says nothing."""
    start = _start(file)
    with file.open('rb') as stream:
        if start[:4] == _MATROSKA:
            return _segment_end(stream) > file.stat().st_size
        return _boxes_end(stream, is_riff=start[:4] == b'RIFF') > file.stat().st_size


def ends_in_zeros(file: Path) -> bool:
    """As a download that reserved its room and stopped, or a file after a power cut."""
    with file.open('rb') as stream:
        stream.seek(max(0, stream.seek(0, os.SEEK_END) - 512))
        return not any(stream.read())


def _start(file: Path) -> bytes:
    if not file.is_file():  # A pipe can be read only once.
        return b''
    with file.open('rb') as stream:
        return stream.read(12)


def _boxes_end(stream: BinaryIO, *, is_riff: bool) -> int:
    """Where the last top-level box with frames ends. Phones append data that is no box."""
    offset = end = 0
    length = stream.seek(0, os.SEEK_END)
    for _ in range(_MAX_BOXES):
        stream.seek(min(offset, length))
        header = stream.read(16)
        if is_riff:
            kind, size = header[:4], 8 + int.from_bytes(header[4:8], 'little')
        else:
            kind, size = header[4:8], int.from_bytes(header[:4], 'big')
            size = int.from_bytes(header[8:], 'big') if size == 1 else size
        if size < 8 or not kind.strip().isalnum():
            break
        offset += size
        if kind in (b'RIFF', b'mdat', b'moof', b'moov'):
            end = offset
    return end


def _segment_end(stream: BinaryIO) -> int:
    """0 where the segment's size is unknown."""
    head = stream.read(256)
    at = head.find(_SEGMENT) + len(_SEGMENT)
    if not len(_SEGMENT) <= at < len(head):
        return 0
    width = 9 - head[at].bit_length()  # An EBML number starts with as many bits as it has bytes.
    unknown = (1 << 7 * width) - 1
    size = int.from_bytes(head[at : at + width], 'big') & unknown
    return 0 if size == unknown else at + width + size
