"""The encodings of sensor_msgs/Image: the memory layout of each, and its conversion to RGB."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.frames.levels import level_table
from axvlm_ros.frames.pixels import Rgb, grey_to_rgb, to_8_bits


class Kind(Enum):
    """The type of image that a camera publishes."""

    COLOUR = 'colour'
    MONO = 'mono'
    DEPTH = 'depth'
    UNKNOWN = 'unknown'


class Chroma(NamedTuple):
    """The planes that follow the luma plane of a planar YUV encoding."""

    order: str
    """'uv' or 'vu'."""
    planes: int
    """1 where U and V are interleaved, else 2."""
    across: int
    down: int
    """The pixels that share a sample, in each direction."""


@dataclass(frozen=True)
class Encoding:
    """`channels` values of `bits` bits per pixel, and OpenCV's `COLOR_<conversion>` to RGB."""

    channels: int
    bits: int = 8
    conversion: str = ''
    kind: Kind = Kind.COLOUR
    chroma: Chroma | None = None

    @property
    def is_bayer(self) -> bool:
        return self.conversion.startswith('Bayer')

    @property
    def is_packed_yuv(self) -> bool:
        return self.conversion.startswith('YUV')

    @property
    def is_bgr(self) -> bool:
        return self.conversion.startswith('BGR')

    def to_rgb(self, pixels: NDArray[Any], bit_depth: int = 0) -> Rgb:
        """[height, width] or [height, width, channels], in native byte order -> a new RGB array."""
        import cv2

        if self.kind is Kind.MONO:
            return grey_to_rgb(pixels, bit_depth)
        if not self.conversion:
            return to_8_bits(pixels.copy(), bit_depth)
        code = getattr(cv2, f'COLOR_{self.conversion}')
        rgb: NDArray[Any] = cv2.cvtColor(np.ascontiguousarray(pixels), code)
        if self.is_bayer and pixels.dtype != np.uint8:
            # Demosaicing spreads a stuck pixel over its neighbours, so judge by the mosaic.
            scaled: Rgb = level_table(pixels[..., None], bit_depth)[rgb]
            return scaled
        return to_8_bits(rgb, bit_depth)


def _encodings_with_bits(bits: int) -> dict[str, Encoding]:
    return {
        f'mono{bits}': Encoding(1, bits, kind=Kind.MONO),
        f'rgb{bits}': Encoding(3, bits),
        f'bgr{bits}': Encoding(3, bits, 'BGR2RGB'),
        f'rgba{bits}': Encoding(4, bits, 'RGBA2RGB'),
        f'bgra{bits}': Encoding(4, bits, 'BGRA2RGB'),
        # OpenCV names a pattern by its second row and column, ROS by its first.
        f'bayer_rggb{bits}': Encoding(1, bits, 'BayerBG2RGB'),
        f'bayer_bggr{bits}': Encoding(1, bits, 'BayerRG2RGB'),
        f'bayer_gbrg{bits}': Encoding(1, bits, 'BayerGR2RGB'),
        f'bayer_grbg{bits}': Encoding(1, bits, 'BayerGB2RGB'),
    }


ENCODINGS = _encodings_with_bits(8) | _encodings_with_bits(16)
ENCODINGS |= {
    # These name no channel order; they come from OpenCV matrices, which are BGR.
    '8uc1': ENCODINGS['mono8'],
    '8uc3': ENCODINGS['bgr8'],
    '8uc4': ENCODINGS['bgra8'],
    'uyvy': Encoding(2, 8, 'YUV2RGB_UYVY'),
    'yuv422': Encoding(2, 8, 'YUV2RGB_UYVY'),
    'yuyv': Encoding(2, 8, 'YUV2RGB_YUY2'),
    'yuv422_yuy2': Encoding(2, 8, 'YUV2RGB_YUY2'),
    'yvyu': Encoding(2, 8, 'YUV2RGB_YVYU'),
}
ENCODINGS |= {
    name: Encoding(1, chroma=chroma)
    for names, chroma in {
        'nv12': Chroma('uv', 1, 2, 2),
        'nv21': Chroma('vu', 1, 2, 2),
        'nv16': Chroma('uv', 1, 2, 1),
        'nv61': Chroma('vu', 1, 2, 1),
        'nv24': Chroma('uv', 1, 1, 1),
        'nv42': Chroma('vu', 1, 1, 1),
        'i420 yu12 yuv420 yuv420p': Chroma('uv', 2, 2, 2),
        'yv12': Chroma('vu', 2, 2, 2),
        'yuv422p': Chroma('uv', 2, 2, 1),
        'yuv444p': Chroma('uv', 2, 1, 1),
    }.items()
    for name in names.split()
}


def find_encoding(name: str) -> Encoding | None:
    return ENCODINGS.get(name.strip().lower())


def is_depth(name: str) -> bool:
    """Whether an encoding, or the format of a CompressedImage, holds distances."""
    return bool(re.match(r'\s*(16[us]|32[sf]|64f)c1?\b|.*compresseddepth', name.lower()))
