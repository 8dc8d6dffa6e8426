"""Telling a frame that shows nothing: from a covered lens, in the dark, or burnt out.

A model describes such a frame as a blackboard, and is sure that there is nobody in it.
"""

from typing import Any

import numpy as np
from PIL import Image

from axvlm_ros.frames.messages import is_mono16
from axvlm_ros.frames.pixels import Rgb
from axvlm_ros.frames.raw import payload

# Levels of 255. Real scenes, bare walls included, have a contrast of about 90 or more, so one that
# is ten times too dark still passes.
_MIN_CONTRAST = 6
_BLACK = 32
_NOISY_BLACK = 48  # In the dark a camera raises its gain, which lifts the noise.
_WHITE = 240

_GRID = (32, 24)
_MIN_CELLS = 4  # On each side of the grid.
_MIN_CELL_SIZE = 8  # Pixels on each side of a cell.
_SIGMAS = 5  # How far apart noise alone puts the 1st and the 99th percentile.


def blindness(message: Any, picture: Rgb) -> str:
    """Why a message, decoded as `picture`, shows nothing, as in "it is black"; else ''.

    A plain colour has no contrast either, so brightness counts too.
    """
    step = max(min(picture.shape[:2]) // 360, 1)
    sample = picture[::step, ::step]
    if _has_contrast(Image.fromarray(sample)):
        return ''
    colour, is_noisy = np.median(sample[::4, ::4], axis=(0, 1)), (sample != sample[0, 0]).any()
    if colour.max() <= (_NOISY_BLACK if is_noisy else _BLACK):
        return 'black'
    if colour.min() >= _WHITE:
        return 'burnt out'
    if is_noisy and is_mono16(message):  # Decoding has stretched its dark noise to grey.
        return 'only noise'
    return '' if np.frombuffer(payload(message), np.uint8).any() else 'all zeros'  # Green, in YUV.


def _has_contrast(image: Image.Image) -> bool:
    """Whether the cells of a thumbnail differ by more than noise explains."""
    columns, rows = (
        min(max(side // _MIN_CELL_SIZE, _MIN_CELLS), most, side)
        for side, most in zip(image.size, _GRID, strict=True)
    )
    grey = image.convert('L')
    cells = np.asarray(grey.resize((columns, rows), Image.Resampling.BOX))
    top = rows // 8  # Timestamps and letterbox bars are there, whatever the lens sees.
    low, high = np.percentile(cells[top : rows - top], (1, 99))
    cell_noise = _noise(grey) / np.sqrt(image.width * image.height / cells.size)
    return bool(high - low > _MIN_CONTRAST + _SIGMAS * cell_noise)


def _noise(grey: Image.Image) -> float:
    """The standard deviation of the noise, from the median difference between neighbours.

    Edges don't move the median, and for Gaussian noise it is 0.95 standard deviations.
    """
    pixels = np.asarray(grey, np.int16).ravel()
    return float(np.median(np.abs(np.diff(pixels, prepend=pixels[0]))))
