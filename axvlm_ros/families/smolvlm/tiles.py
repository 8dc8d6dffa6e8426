"""Cut a picture into the square tiles that the encoder takes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from axvlm_ros.frames import Rgb

Tiles = NDArray[np.uint8]
"""RGB, [count, side, side, 3]."""


@dataclass(frozen=True)
class Tiling:
    """How pictures are cut: into a grid of at most `max_tiles`, followed by the whole picture.

    With `max_tiles` 1 there is only the whole picture; 0 sets no limit but `max_span`.
    """

    side: int = 512
    max_tiles: int = 1
    max_span: int = 4
    """The most tiles along the longer side."""

    def grid(self, picture: Rgb) -> tuple[int, int]:
        """Rows and columns; (0, 0) where the picture is only shown whole."""
        for span in range(self.max_span, 1, -1):
            width, height = _fitted(picture, span * self.side)
            rows, columns = math.ceil(height / self.side), math.ceil(width / self.side)
            if not self.max_tiles or rows * columns <= self.max_tiles:
                return rows, columns
        return 0, 0

    def cut(self, picture: Rgb) -> Tiles:
        """The grid's tiles row by row, then the whole picture stretched to one tile."""
        rows, columns = self.grid(picture)
        side, image = self.side, Image.fromarray(picture)
        if not rows:
            return np.asarray(_resized(image, (side, side)))[None]
        # Two resizes where one would do, as the model was trained on.
        image = _resized(image, _fitted(picture, max(rows, columns) * side))
        image = _resized(image, (columns * side, rows * side))
        grid = np.asarray(image).reshape(rows, side, columns, side, 3).swapaxes(1, 2)
        whole = np.asarray(_resized(image, (side, side)))
        return np.concatenate([grid.reshape(-1, side, side, 3), whole[None]])


def _fitted(picture: Rgb, longest: int) -> tuple[int, int]:
    """The width and height that keep the picture's shape, the shorter rounded up to even."""
    height, width = picture.shape[:2]
    ratio = width / height
    shorter = int(longest / ratio if width >= height else longest * ratio)
    shorter = max(shorter + shorter % 2, 1)
    return (longest, shorter) if width >= height else (shorter, longest)


def _resized(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image.resize(size, Image.Resampling.LANCZOS)
