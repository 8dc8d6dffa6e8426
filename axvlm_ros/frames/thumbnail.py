"""A picture's colours on a coarse grid, for telling whether two show roughly the same place."""

import numpy as np
from PIL import Image

from axvlm_ros.frames.pixels import Rgb

_GRID = (32, 24)
_MAX_CHANGE = 8  # Levels of 255, which is 3%.


def make_thumbnail(picture: Rgb | Image.Image) -> Rgb:
    image = picture if isinstance(picture, Image.Image) else Image.fromarray(picture)
    return np.asarray(image.resize(_GRID, Image.Resampling.BOX))


def look_alike(thumbnail: Rgb, other: Rgb) -> bool:
    """Whether no cell differs by more than 3%. A changed digit is too small to count."""
    return int(np.abs(thumbnail.astype(np.int16) - other).max()) <= _MAX_CHANGE
