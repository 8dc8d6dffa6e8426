"""The RGB array that every picture becomes, its size limit, and bit-depth conversion."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError, BadRequestError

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


def to_8_bits(pixels: NDArray[Any]) -> NDArray[np.uint8]:
    """Scale 16-bit intensities to 8 bits, by as many bits as the sensor really uses.

    A picture that uses all 16 is scaled exactly as cv_bridge scales it.
    """
    if pixels.dtype == np.uint8:
        return pixels
    darkest, brightest = int(pixels.min()), int(pixels.max())
    bits = max(8, brightest.bit_length())
    black, white = 0, (1 << min(16, bits + bits % 2)) - 1
    if pixels.ndim == 2 and 8 < bits < 16 and 0 < brightest - darkest < white // 8:
        black, white = darkest, brightest  # A thermal camera: a narrow band on a large offset.
    levels = (np.arange(brightest + 1) - black).clip(0) * (255 / (white - black))
    scaled: NDArray[np.uint8] = levels.round().astype(np.uint8)[pixels]
    return scaled


def grey_to_rgb(grey: NDArray[Any]) -> Rgb:
    """[height, width] of 8 or 16 bits -> three equal channels."""
    return np.repeat(to_8_bits(grey)[..., None], 3, axis=2)
