"""The encodings of sensor_msgs/Image: the memory layout of each, and its conversion to RGB."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.frames.pixels import Rgb, grey_to_rgb, to_8_bits


class Kind(Enum):
    """The type of image that a camera publishes."""

    COLOUR = 'colour'
    MONO = 'mono'
    DEPTH = 'depth'
    UNKNOWN = 'unknown'


@dataclass(frozen=True)
class Encoding:
    """`channels` values of `bits` bits per pixel, and OpenCV's `COLOR_<conversion>` to RGB."""

    channels: int
    bits: int = 8
    conversion: str = ''
    kind: Kind = Kind.COLOUR

    @property
    def is_bayer(self) -> bool:
        return self.conversion.startswith('Bayer')

    @property
    def is_yuv(self) -> bool:
        return self.conversion.startswith('YUV')

    @property
    def has_chroma_plane(self) -> bool:
        """Whether it is semi-planar: a half-height chroma plane follows the luma plane."""
        return self.is_yuv and self.channels == 1

    def to_rgb(self, pixels: NDArray[Any]) -> Rgb:
        """[rows, width] or [rows, width, channels], in native byte order -> a new RGB array."""
        import cv2

        if self.kind is Kind.MONO:
            return grey_to_rgb(pixels)
        if not self.conversion:
            return to_8_bits(pixels.copy())
        code = getattr(cv2, f'COLOR_{self.conversion}')
        return to_8_bits(cv2.cvtColor(np.ascontiguousarray(pixels), code))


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
    'nv12': Encoding(1, 8, 'YUV2RGB_NV12'),
    'nv21': Encoding(1, 8, 'YUV2RGB_NV21'),
}


def find_encoding(name: str) -> Encoding | None:
    return ENCODINGS.get(name.strip().lower())


def is_depth(name: str) -> bool:
    """Whether an encoding, or the format of a CompressedImage, holds distances."""
    return bool(re.match(r'\s*(16[us]|32[sf]|64f)c1?\b|.*compresseddepth', name.lower()))
