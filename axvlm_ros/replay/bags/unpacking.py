"""Decompression a piece at a time, so that a few bytes can never fill the memory or the disk."""

import bz2
import io
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import lz4.frame
import zstandard

from axvlm_ros.replay.bags.files import ZSTD

MAX_CHUNK = 10**9
MAX_MESSAGE = 300 * 10**6

_PIECE = 2**20
# Each decoder, and how much it is fed at once. zstd's cannot be told to stop, and makes 32 kB of a
# byte at most; lz4's makes 255 bytes.
_CODECS: dict[str, tuple[Callable[[], Any], int]] = {
    'zstd': (lambda: zstandard.ZstdDecompressor().decompressobj(), 2**11),
    'lz4': (lz4.frame.LZ4FrameDecompressor, 2**14),
    'bz2': (bz2.BZ2Decompressor, 2**16),
}


class LimitError(ValueError):
    """Something is too large to be read, damaged or not."""


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise LimitError(
            f'{what} of {size / 1e6:,.0f} MB is over the limit of {limit / 1e6:,.0f} MB'
        )


def pieces(file: BinaryIO, length: int, compression: str) -> Iterator[bytes]:
    """The next `length` bytes, unpacked. A stream that stops early ends in an EOFError."""
    if compression in ('', 'none'):
        yield from _read(file, length, _PIECE)
        return
    if compression not in _CODECS:
        raise ValueError(f'its compression {compression[:20]!r} is unknown')
    create, step = _CODECS[compression]
    decoder, may_end = create(), False
    try:
        for data in _read(file, length, step):
            while data:
                for piece in _decode(decoder, data):
                    may_end = may_end and not piece
                    yield piece
                data = b''
                if decoder.eof:  # Another frame may follow, or padding.
                    data, decoder, may_end = decoder.unused_data, create(), True
    except (zstandard.ZstdError, RuntimeError, OSError) as error:
        if not may_end:
            raise ValueError(f'it does not decompress: {error}') from error
    if not may_end:
        raise EOFError('its compressed data is cut short')


def unpacked_message(data: bytes) -> bytes:
    """rosbag2 can compress each message by itself."""
    if not data.startswith(ZSTD):
        return data
    message = io.BytesIO()
    if not fill(message, pieces(io.BytesIO(data), len(data), 'zstd'), MAX_MESSAGE):
        raise LimitError(f'it unpacks to over the limit of {MAX_MESSAGE / 1e6:,.0f} MB')
    return message.getvalue()


def fill(target: BinaryIO, source: Iterable[bytes], limit: int) -> bool:
    """Write it all; or stop, and give False, where that would pass `limit` bytes."""
    for piece in source:
        if target.tell() + len(piece) > limit:
            return False
        target.write(piece)
    return True


def _read(file: BinaryIO, length: int, step: int) -> Iterator[bytes]:
    while length > 0 and (data := file.read(min(step, length))):
        length -= len(data)
        yield data


def _decode(decoder: Any, data: bytes) -> Iterator[bytes]:
    if not isinstance(decoder, bz2.BZ2Decompressor):
        yield decoder.decompress(data)
        return
    yield decoder.decompress(data, _PIECE)
    while not decoder.eof and not decoder.needs_input:
        yield decoder.decompress(b'', _PIECE)
