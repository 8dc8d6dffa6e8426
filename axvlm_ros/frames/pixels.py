"""The RGB array that every picture becomes, its size limit, and bit-depth conversion."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError, BadRequestError
from axvlm_ros.frames.levels import level_table

Rgb: TypeAlias = NDArray[np.uint8]
"""A C-contiguous array [height, width, 3]."""

MAX_PIXELS = 64_000_000
MAX_TOTAL_PIXELS = 150_000_000
"""Of all the pictures of one request: room for 16 in 4K."""


def check_size(width: int, height: int) -> None:
    """Refuse a picture that is empty, or so large that decoding it could exhaust memory."""
    if width <= 0 or height <= 0:
        raise BadFrameError(f'The picture is empty ({width}x{height}). Check its source.')
    if width * height > MAX_PIXELS:
        raise too_large_error(f'{width}x{height}')


def check_total_pixels(pixels: int) -> None:
    if pixels > MAX_TOTAL_PIXELS:
        raise BadRequestError(
            f"The request's pictures have {pixels / 1e6:,.0f} megapixels together; the limit is "
            f'{MAX_TOTAL_PIXELS // 10**6}. Ask about fewer or smaller ones.'
        )


def too_large_error(size: str) -> BadFrameError:
    return BadFrameError(
        f'The picture is too large ({size}); the limit is {MAX_PIXELS // 10**6} megapixels. '
        'Scale it down first.'
    )


def to_8_bits(pixels: NDArray[Any], bit_depth: int = 0) -> NDArray[np.uint8]:
    """Scale 16-bit intensities to 8 bits, by as many bits as the sensor uses; 0 guesses them.

    A picture that uses all 16 is scaled exactly as cv_bridge scales it.
    """
    if pixels.dtype == np.uint8:
        return pixels
    scaled: NDArray[np.uint8] = level_table(pixels, bit_depth)[pixels]
    return scaled


def grey_to_rgb(grey: NDArray[Any], bit_depth: int = 0) -> Rgb:
    """[height, width] of 8 or 16 bits -> three equal channels."""
    return np.repeat(to_8_bits(grey, bit_depth)[..., None], 3, axis=2)
