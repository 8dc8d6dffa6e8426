"""Mllama's image preprocessing: fit a picture to a grid of square tiles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from axvlm_ros.frames import Rgb

Tiles = NDArray[np.uint8]
"""RGB, [count, tile_size, tile_size, 3]."""


@dataclass(frozen=True)
class TileLayout:
    """A grid of tiles, and the size of the resized picture in its top left corner."""

    rows: int
    cols: int
    aspect_ratio_id: int
    height: int
    width: int


@dataclass(frozen=True)
class ImageProcessor:
    tile_size: int = 560
    max_num_tiles: int = 4
    """The number of tiles that the vision encoder always computes."""
    max_tiles: int = 0
    """The user's limit; 0 allows `max_num_tiles`."""

    @property
    def supported_aspect_ratios(self) -> list[tuple[int, int]]:
        """Each (rows, cols) that the model knows. `aspect_ratio_id` counts them from 1."""
        sides = range(1, self.max_num_tiles + 1)
        return [
            (rows, cols) for rows in sides for cols in sides if rows * cols <= self.max_num_tiles
        ]

    def layout(self, height: int, width: int) -> TileLayout:
        """The grid that needs the least upscaling, or else the least downscaling."""

        def cost(grid: tuple[int, int]) -> tuple[bool, float, int]:
            scale = min(grid[0] * self.tile_size / height, grid[1] * self.tile_size / width)
            return scale < 1, scale if scale >= 1 else -scale, grid[0] * grid[1]

        grids, limit = self.supported_aspect_ratios, self.max_tiles or self.max_num_tiles
        allowed = (grid for grid in grids if grid[0] * grid[1] <= limit)
        rows, cols = min(allowed, key=cost)
        new_height = min(max(height, self.tile_size), rows * self.tile_size)
        new_width = min(max(width, self.tile_size), cols * self.tile_size)
        if new_width / width < new_height / height:
            new_height = min(int(height * (new_width / width)) or 1, new_height)
        else:
            new_width = min(int(width * (new_height / height)) or 1, new_width)
        return TileLayout(rows, cols, grids.index((rows, cols)) + 1, new_height, new_width)

    def split(self, picture: Rgb, layout: TileLayout) -> Tiles:
        """The tiles in row-major order, padded with black."""
        resized = Image.fromarray(picture).resize(
            (layout.width, layout.height), Image.Resampling.BILINEAR
        )
        size = self.tile_size
        canvas = np.zeros((layout.rows * size, layout.cols * size, 3), np.uint8)
        canvas[: layout.height, : layout.width] = np.asarray(resized)
        grid = canvas.reshape(layout.rows, size, layout.cols, size, 3).swapaxes(1, 2)
        return np.ascontiguousarray(grid).reshape(-1, size, size, 3)
