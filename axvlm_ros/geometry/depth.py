"""Depth images (REP 118), raw or compressed -> metres along the optical axis."""

import io
import struct
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import Encoding
from axvlm_ros.frames.messages import unwrap
from axvlm_ros.frames.pictures import open_image
from axvlm_ros.frames.raw import payload, row_stride

MAX_PIXELS = 4096 * 4096
MAX_DEPTH = 200.0
"""Metres. Beyond it lie a simulator's sky, and floats that are really millimetres."""

_TYPES = {'16uc1': 'u2', 'mono16': 'u2', '32fc1': 'f4'}
_HEADER = struct.Struct('<4xff')  # compressedDepth: a format, and two numbers of the quantisation.


@dataclass(frozen=True)
class DepthImage:
    """An Image's or CompressedImage's fields, undecoded. Unlike a bag's messages, it pickles."""

    encoding: str
    """Or a CompressedImage's `format`."""
    data: Any = field(repr=False)
    """The message's own, uncopied."""
    compressed: bool
    width: int = 0
    height: int = 0
    step: int = 0
    is_bigendian: bool = False

    @classmethod
    def of(cls, message: Any) -> 'DepthImage':
        if hasattr(message, 'format'):
            return cls(message.format, message.data, True)
        layout = int(message.width), int(message.height), int(message.step)
        return cls(message.encoding, message.data, False, *layout, bool(message.is_bigendian))

    def metres(self) -> NDArray[np.float32]:
        """[height, width], with NaN for holes."""
        with np.errstate(all='ignore'):
            values = self._values()
            if values.dtype.kind != 'f':
                values = np.where(values == 0xFFFF, 0, values) / np.float32(1000)
            return np.where((values > 0) & (values < MAX_DEPTH), values, np.nan).astype(np.float32)

    def _values(self) -> NDArray[Any]:
        message = SimpleNamespace(format=self.encoding, data=self.data) if self.compressed else self
        if (inner := unwrap(message)) is message:
            return self._decompress() if self.compressed else self._read_raw()
        if self.compressed:
            _check_size(inner.width, inner.height)  # Before the zstd transport is unpacked.
        return DepthImage.of(inner)._values()

    def _read_raw(self) -> NDArray[Any]:
        if not (code := _TYPES.get(self.encoding.strip().lower())):
            raise self._not_depth()
        _check_size(self.width, self.height)
        dtype = np.dtype(('>' if self.is_bigendian else '<') + code)
        strides = row_stride(self, Encoding(1, 8 * dtype.itemsize)), dtype.itemsize
        return np.ndarray((self.height, self.width), dtype, payload(self), strides=strides)

    def _decompress(self) -> NDArray[Any]:
        source, _, transport = self.encoding.lower().partition(';')
        data, is_float = bytes(payload(self)), source.strip() == '32fc1'
        if 'compresseddepth' not in source + transport or data.startswith(b'\x89PNG'):
            values = self._read_picture(data)
            if is_float and values.dtype.kind != 'f':  # Nothing says how they were scaled.
                raise self._not_depth()
            return values
        body = data[_HEADER.size :]
        values = _read_rvl(body) if 'rvl' in transport else self._read_picture(body)
        if not is_float:
            return values
        scale, offset = _HEADER.unpack_from(data)
        return np.where(values > 0, scale / (values.astype(np.float32) - offset), np.nan)

    def _read_picture(self, data: bytes) -> NDArray[Any]:
        name = f'The depth image (format {self.encoding!r:.80}, {len(self.data)} bytes)'
        with open_image(io.BytesIO(data), name) as image:
            if image.mode[0] not in 'IF':
                raise self._not_depth()
            _check_size(*image.size)
            return np.asarray(image)

    def _not_depth(self) -> BadFrameError:
        return BadFrameError(
            f'The depth image ({self.encoding!r:.80}) holds no distances. '
            'Use 16UC1 in millimetres or 32FC1 in metres, raw or as compressedDepth.'
        )


def _check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_PIXELS:
        raise BadFrameError(
            f'The depth image is {width}x{height}; it must have 1 to {MAX_PIXELS:,} pixels. '
            'Check its driver.'
        )


def _read_rvl(data: bytes) -> NDArray[np.uint16]:
    """After the size come runs: a count of holes, a count of depths, and the depths' deltas."""
    damaged = BadFrameError(
        f'The RVL depth image ({len(data)} bytes) is damaged or cut short. Check its driver.'
    )
    if len(data) < 12:
        raise damaged
    width, height = struct.unpack_from('<II', data)
    _check_size(width, height)
    if len(data) > 4 * width * height + 20:
        raise damaged
    numbers = _read_varints(data[8:])
    deltas = (numbers >> 1) ^ -(numbers & 1)
    pixels, valid = np.zeros(width * height, np.uint16), np.zeros(width * height, bool)
    done = cursor = 0
    while done < len(pixels):
        if cursor + 2 > len(numbers):
            raise damaged
        holes, count = numbers[cursor : cursor + 2].tolist()
        done, cursor = done + holes + count, cursor + 2 + count
        if not holes + count or done > len(pixels) or cursor > len(numbers):
            raise damaged
        pixels[done - count : done] = deltas[cursor - count : cursor]
        valid[done - count : done] = True
    pixels[valid] = np.cumsum(pixels[valid], dtype=np.uint16)
    return pixels.reshape(height, width)


def _read_varints(data: bytes) -> NDArray[np.int32]:
    """Nibbles from the top of each 32-bit word: three bits, lowest first, and a bit for 'more'."""
    octets = np.frombuffer(data, np.uint8, len(data) // 4 * 4).reshape(-1, 4)[:, ::-1]
    nibbles = np.stack([octets >> 4, octets & 15], axis=-1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    numbers = nibbles[ends].astype(np.int32)
    for back in range(1, min(lengths.max(initial=0), 10)):
        longer = lengths > back
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
