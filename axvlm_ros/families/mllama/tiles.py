"""Fitting a picture to a grid of square tiles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from axvlm_ros.frames import Rgb

Tiles = NDArray[np.uint8]
"""[count, side, side, 3]"""


@dataclass(frozen=True)
class Fit:
    """A grid, and the size of the picture in its top left corner."""

    high: int
    wide: int
    aspect_ratio_id: int
    height: int
    width: int


@dataclass(frozen=True)
class Tiling:
    side: int = 560
    slots: int = 4
    """The tiles that the tower holds."""
    max_tiles: int = 0
    """0 allows a tile for every slot."""

    @property
    def grids(self) -> list[tuple[int, int]]:
        """Each (high, wide) that the model knows. `aspect_ratio_id` counts them from 1."""
        sides = range(1, self.slots + 1)
        return [(high, wide) for high in sides for wide in sides if high * wide <= self.slots]

    def fit(self, height: int, width: int) -> Fit:
        """The grid that needs the least enlarging, or else the least shrinking."""

        def cost(grid: tuple[int, int]) -> tuple[bool, float, int]:
            scale = min(grid[0] * self.side / height, grid[1] * self.side / width)
            return scale < 1, scale if scale >= 1 else -scale, grid[0] * grid[1]

        allowed = (g for g in self.grids if g[0] * g[1] <= (self.max_tiles or self.slots))
        high, wide = min(allowed, key=cost)
        new_height = min(max(height, self.side), high * self.side)
        new_width = min(max(width, self.side), wide * self.side)
        if new_width / width < new_height / height:
            new_height = min(int(height * (new_width / width)) or 1, new_height)
        else:
            new_width = min(int(width * (new_height / height)) or 1, new_width)
        return Fit(high, wide, self.grids.index((high, wide)) + 1, new_height, new_width)

    def cut(self, picture: Rgb, fit: Fit) -> Tiles:
        """The tiles row by row, black where the picture does not reach."""
        resized = Image.fromarray(picture).resize(
            (fit.width, fit.height), Image.Resampling.BILINEAR
        )
        canvas = np.zeros((fit.high * self.side, fit.wide * self.side, 3), np.uint8)
        canvas[: fit.height, : fit.width] = np.asarray(resized)
        grid = canvas.reshape(fit.high, self.side, fit.wide, self.side, 3).swapaxes(1, 2)
        return np.ascontiguousarray(grid).reshape(-1, self.side, self.side, 3)
