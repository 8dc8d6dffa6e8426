"""Telling a frame that shows nothing: from a covered lens, in the dark, or burnt out.

A model describes such a frame as a blackboard, and is sure that there is nobody in it.
"""

from typing import Any

import numpy as np
from PIL import Image, ImageFilter

from axvlm_ros.frames.messages import has_16_bits, unwrap
from axvlm_ros.frames.pixels import Rgb
from axvlm_ros.frames.raw import payload

# Levels of 255. Real scenes, bare walls included, have a contrast of about 90 or more, so one that
# is ten times too dark still passes.
_MIN_CONTRAST = 6
_BLACK = 32
_NOISY_BLACK = 48  # In the dark a camera raises its gain, which lifts the noise.
_WHITE = 240
_MAX_TINT = 6  # Between the channels of a grey.

_GRID = (32, 24)
_MIN_CELLS = 4  # On each side of the grid.
_MIN_CELL_SIZE = 8  # Pixels on each side of a cell.
_SIGMAS = 5  # How far apart noise alone puts the 1st and the 99th percentile,
_EXTREME_SIGMAS = 9  # and at most the darkest cell and the brightest.


def blindness(message: Any, picture: Rgb) -> str:
    """Why a message, decoded as `picture`, shows nothing, as in "it is black"; else ''.

    A plain colour has no contrast either, so brightness counts too.
    """
    step = max(min(picture.shape[:2]) // 360, 1)
    sample = picture[::step, ::step]
    is_stretched = has_16_bits(message)
    if _has_contrast(Image.fromarray(sample), every_cell=is_stretched):
        return ''
    colour, is_noisy = np.median(sample[::4, ::4], axis=(0, 1)), (sample != sample[0, 0]).any()
    if colour.max() <= (_NOISY_BLACK if is_noisy else _BLACK):
        return 'black'
    if colour.min() >= _WHITE:
        return 'burnt out'
    if is_noisy and is_stretched and np.ptp(colour) <= _MAX_TINT:
        return 'only noise'  # Decoding has stretched its dark noise to grey.
    data = np.frombuffer(payload(unwrap(message)), np.uint8)
    return '' if data.any() else 'all zeros'  # Green, in YUV.


def _has_contrast(image: Image.Image, every_cell: bool) -> bool:
    """Whether the cells of a thumbnail differ by more than noise explains.

    With `every_cell`, one is enough: a thermal camera may see nothing but a distant person.
    Stuck pixels are then filtered out first.
    """
    columns, rows = (
        min(max(side // _MIN_CELL_SIZE, _MIN_CELLS), most, side)
        for side, most in zip(image.size, _GRID, strict=True)
    )
    grey = image.convert('L')
    clean = grey.filter(ImageFilter.MedianFilter(3)) if every_cell else grey
    cells = np.asarray(clean.resize((columns, rows), Image.Resampling.BOX))
    top = rows // 8  # Timestamps and letterbox bars are there, whatever the lens sees.
    percentiles, sigmas = ((0, 100), _EXTREME_SIGMAS) if every_cell else ((1, 99), _SIGMAS)
    low, high = np.percentile(cells[top : rows - top], percentiles)
    cell_noise = _noise(grey) / np.sqrt(image.width * image.height / cells.size)
    return bool(high - low > _MIN_CONTRAST + sigmas * cell_noise)


def _noise(grey: Image.Image) -> float:
    """The standard deviation of the noise, from the median difference between neighbours.

    Edges don't move the median, and for Gaussian noise it is 0.95 standard deviations.
    """
    pixels = np.asarray(grey, np.int16).ravel()
    return float(np.median(np.abs(np.diff(pixels, prepend=pixels[0]))))
