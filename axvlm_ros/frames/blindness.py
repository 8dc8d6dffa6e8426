"""Telling a frame that shows nothing: from a covered lens, in the dark, or burnt out.

A model describes such a frame as a blackboard, and is sure that there is nobody in it.
"""

import numpy as np
from PIL import Image

from axvlm_ros.frames.pixels import Rgb

# Levels of 255. Real scenes, bare walls included, have a contrast of 90 or more, so one that is
# ten times too dark still passes.
_MIN_CONTRAST = 6
_BLACK = 32
_NOISY_BLACK = 48  # In the dark a camera raises its gain, which lifts the noise.
_WHITE = 240

_GRID = (32, 24)
_MIN_CELLS = 4  # On each side of the grid.
_MIN_CELL_SIZE = 8  # Pixels on each side of a cell.
_SIGMAS = 5  # How far apart noise alone puts the 1st and the 99th percentile.


def blindness(picture: Rgb, *, is_stretched: bool = False) -> str:
    """Why the picture shows nothing, as in "the frame is black"; '' if it shows something.

    A plain colour has no contrast either, so brightness counts too. But the brightness of a
    picture that `is_stretched` from 16 bits says nothing: its dark noise comes out grey.
    """
    step = max(min(picture.shape[:2]) // 360, 1)
    image = Image.fromarray(picture[::step, ::step])
    columns, rows = (
        min(max(side // _MIN_CELL_SIZE, _MIN_CELLS), most, side)
        for side, most in zip(image.size, _GRID, strict=True)
    )
    thumbnail = image.resize((columns, rows), Image.Resampling.BOX)
    noise = _noise(image)
    cell_noise = noise / np.sqrt(image.width * image.height / (columns * rows))
    low, high = np.percentile(np.asarray(thumbnail.convert('L')), (1, 99))
    if high - low > _MIN_CONTRAST + _SIGMAS * cell_noise:
        return ''
    colour = np.median(np.asarray(thumbnail), axis=(0, 1))
    if colour.max() <= (_NOISY_BLACK if noise else _BLACK):
        return 'black'
    if colour.min() >= _WHITE:
        return 'burnt out'
    return 'only noise' if is_stretched and noise else ''


def _noise(image: Image.Image) -> float:
    """The standard deviation of the noise, from the median difference between neighbours.

    Edges don't move the median, and for Gaussian noise it is 0.95 standard deviations.
    """
    grey = np.asarray(image.convert('L'), np.int16).ravel()
    return float(np.median(np.abs(np.diff(grey, prepend=grey[0]))))
