"""zstd_image_transport: an Image's fields, then its data packed.

Despite its name, its releases pack with gzip. Its successors are real zstd, and `zlib`.
"""

import struct
import zlib
from functools import cached_property
from typing import Any

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.pixels import MAX_PIXELS, check_size
from axvlm_ros.frames.raw import bit_depth_of, payload

_HEADER = struct.Struct('<IIBII')  # Height, width, is_bigendian, step, the encoding's length.
_MAX_NAME = 64
_MAX_BYTES = 8 * MAX_PIXELS  # The largest rgba16.
_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'


def is_zstd(format_text: str) -> bool:
    return format_text.strip().lower() in ('zstd', 'zlib')


class ZstdImage:
    """A stand-in for the Image in a CompressedImage. Only `data` unpacks it."""

    def __init__(self, message: Any) -> None:
        data = payload(message)
        self._name = f'The compressed frame (format {message.format!r}, {len(data)} bytes)'
        if len(data) < _HEADER.size:
            raise self._damaged('it has no header')
        self.height, self.width, self.is_bigendian, self.step, length = _HEADER.unpack_from(data)
        if length > min(_MAX_NAME, len(data) - _HEADER.size):
            raise self._damaged("its header is not zstd_image_transport's")
        label = bytes(data[_HEADER.size :][:length]).decode(errors='replace')
        self.encoding: str = getattr(message, 'encoding', label)
        self.bit_depth = bit_depth_of(message)
        self._packed = data[_HEADER.size + length :]

    @cached_property
    def data(self) -> bytes:
        check_size(self.width, self.height)
        # Room for padded planes of 4:4:4, and for rgba16 with a wrong step.
        limit = min(4 * self.height * max(self.step, 2 * self.width) + 2**16, _MAX_BYTES)
        return self._unzstd(limit) if self._packed[:4] == _ZSTD_MAGIC else self._inflate(limit)

    def _inflate(self, limit: int) -> bytes:
        stream = zlib.decompressobj(zlib.MAX_WBITS + 32)  # With a header of gzip or of zlib.
        try:
            data = stream.decompress(self._packed, limit + 1)
        except zlib.error as error:
            raise self._damaged(str(error)) from error
        if len(data) > limit:
            raise self._too_long(limit)
        if not stream.eof:
            raise self._damaged('its end is missing')
        return data

    def _unzstd(self, limit: int) -> bytes:
        try:
            import zstandard
        except ImportError as error:
            raise BadFrameError(
                f"{self._name} needs the Python package 'zstandard'. Run: pip install zstandard"
            ) from error
        try:
            if zstandard.frame_content_size(self._packed) > limit:
                raise self._too_long(limit)
            return zstandard.ZstdDecompressor().decompress(self._packed, max_output_size=limit)
        except zstandard.ZstdError as error:
            raise self._damaged(str(error)) from error

    def _damaged(self, reason: str) -> BadFrameError:
        return BadFrameError(f'{self._name} is damaged or cut short ({reason}). Check its source.')

    def _too_long(self, limit: int) -> BadFrameError:
        return BadFrameError(
            f'{self._name} unpacks to more than {limit} bytes, too many for '
            f'{self.width}x{self.height} {self.encoding!r}. Check its source.'
        )
