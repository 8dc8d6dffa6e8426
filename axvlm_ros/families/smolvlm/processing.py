"""SmolVLM's image preprocessing: split a picture into the square tiles that the encoder takes."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from axvlm_ros.frames import Rgb

Tiles = NDArray[np.uint8]
"""RGB, [count, tile_size, tile_size, 3]."""


@dataclass(frozen=True)
class ImageProcessor:
    """Splits a picture into a grid of at most `max_tiles`, followed by the global image.

    With `max_tiles` 1 there is only the global image; 0 sets no limit but `max_tiles_per_side`.
    """

    tile_size: int = 512
    max_tiles: int = 1
    max_tiles_per_side: int = 4

    def grid(self, picture: Rgb) -> tuple[int, int]:
        """Rows and columns; (0, 0) where there is only the global image."""
        for tiles_per_side in range(self.max_tiles_per_side, 1, -1):
            width, height = _fit_longest_edge(picture, tiles_per_side * self.tile_size)
            rows, columns = math.ceil(height / self.tile_size), math.ceil(width / self.tile_size)
            if not self.max_tiles or rows * columns <= self.max_tiles:
                return rows, columns
        return 0, 0

    def split(self, picture: Rgb) -> Tiles:
        """The tiles in row-major order, then the whole picture stretched to one tile."""
        rows, columns = self.grid(picture)
        tile_size, image = self.tile_size, Image.fromarray(picture)
        if not rows:
            return np.asarray(_resize(image, (tile_size, tile_size)))[None]
        # Two resizes where one would do, because the model was trained so.
        image = _resize(image, _fit_longest_edge(picture, max(rows, columns) * tile_size))
        image = _resize(image, (columns * tile_size, rows * tile_size))
        grid = np.asarray(image).reshape(rows, tile_size, columns, tile_size, 3).swapaxes(1, 2)
        global_image = np.asarray(_resize(image, (tile_size, tile_size)))
        return np.concatenate([grid.reshape(-1, tile_size, tile_size, 3), global_image[None]])


def _fit_longest_edge(picture: Rgb, longest: int) -> tuple[int, int]:
    """The width and height that keep the picture's shape, the shorter rounded up to even."""
    height, width = picture.shape[:2]
    ratio = width / height
    shorter = int(longest / ratio if width >= height else longest * ratio)
    shorter = max(shorter + shorter % 2, 1)
    return (longest, shorter) if width >= height else (shorter, longest)


def _resize(image: Image.Image, size: tuple[int, int]) -> Image.Image:
    return image.resize(size, Image.Resampling.LANCZOS)
