"""Cut a picture into views, and lay the views' vectors out as the language model reads them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from axvlm_ros.engine import Floats
from axvlm_ros.frames import Rgb

_GREY = (127, 127, 127)
_MOST_TILED_PICTURES = 2


class Grid(NamedTuple):
    wide: int
    high: int


ONE_TILE = Grid(1, 1)


@dataclass(frozen=True)
class Tiling:
    """A picture is shown whole, and then again as a grid of square tiles."""

    canvases: Sequence[Sequence[int]]
    """The width and height of each grid that the model knows; of equals, the first wins."""
    side: int = 384
    cells: int = 14
    """The vectors along one side of a view."""
    max_tiles: int = 0
    """0 sets no limit."""

    def grid(self, picture: Rgb, picture_count: int = 1) -> Grid:
        """The grid that keeps the most pixels and then wastes the fewest."""
        if picture_count > _MOST_TILED_PICTURES:
            return ONE_TILE
        height, width = picture.shape[:2]

        def merit(grid: Grid) -> tuple[int, int]:
            scale = min(grid.wide * self.side / width, grid.high * self.side / height)
            kept = min(int(width * scale) * int(height * scale), width * height)
            return kept, -grid.wide * grid.high

        grids = (Grid(wide // self.side, high // self.side) for wide, high in self.canvases)
        allowed = (g for g in grids if not self.max_tiles or g.wide * g.high <= self.max_tiles)
        return max(allowed, key=merit, default=ONE_TILE)

    def slots(self, grid: Grid) -> int:
        """The rows that `arrange` gives."""
        cells = self.cells
        return cells * (cells + 1) + 1 + grid.high * cells * (grid.wide * cells + 1)

    def cut(self, picture: Rgb, grid: Grid) -> list[Rgb]:
        """The tiles, row by row. With `ONE_TILE`, this is the view of the whole picture."""
        canvas = _letterboxed(picture, grid.wide * self.side, grid.high * self.side)
        tiles = (np.split(row, grid.wide, axis=1) for row in np.split(canvas, grid.high))
        return [np.ascontiguousarray(tile) for row in tiles for tile in row]

    def arrange(
        self, whole: Floats, tiles: Sequence[Floats], grid: Grid, separators: Floats
    ) -> Floats:
        """One picture's rows, from each view's vectors [cells * cells, width].

        `separators` [2, width] are what ends each line of vectors, and what follows the whole view.
        """
        line_end, view_end = separators
        parts = self._lines([whole], ONE_TILE, line_end), self._lines(tiles, grid, line_end)
        return np.concatenate([parts[0], view_end[None], parts[1]])

    def _lines(self, views: Sequence[Floats], grid: Grid, end: Floats) -> Floats:
        blocks = np.reshape(views, (grid.high, grid.wide, self.cells, self.cells, len(end)))
        lines = blocks.swapaxes(1, 2).reshape(grid.high * self.cells, -1, len(end))
        ends = np.broadcast_to(end, (len(lines), 1, len(end)))
        return np.asarray(np.concatenate([lines, ends], axis=1).reshape(-1, len(end)))


def _letterboxed(picture: Rgb, wide: int, high: int) -> Rgb:
    """What `ImageOps.pad` gives, except that a sliver of a picture keeps one line of pixels."""
    height, width = picture.shape[:2]
    if width / height > wide / high:
        size = wide, max(round(height / width * wide), 1)
    else:
        size = max(round(width / height * high), 1), high
    canvas = Image.new('RGB', (wide, high), _GREY)
    corner = round((wide - size[0]) / 2), round((high - size[1]) / 2)
    canvas.paste(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC), corner)
    return np.asarray(canvas)
