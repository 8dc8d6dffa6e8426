"""Real photos that scikit-image ships, and plain pictures made on the spot."""

import numpy as np
from skimage import data

CAT = data.chelsea()
COFFEE = data.coffee()
ASTRONAUT = data.astronaut()
RED, GREEN, BLUE = (220, 20, 20), (20, 200, 20), (20, 20, 220)


def plain(colour, width=64, height=48):
    return np.full((height, width, 3), colour, dtype=np.uint8)


def square(colour):
    """A patch on white: small models name its colour far more surely than a plain picture's."""
    picture = plain((255, 255, 255))
    picture[10:38, 16:48] = colour
    return picture
