"""DeepSeek-VL2's dynamic tiling, and the order of the tiles' embeddings in the prompt."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from axvlm_ros.engine import Floats
from axvlm_ros.frames import Rgb

_GREY = (127, 127, 127)
_MAX_TILED_PICTURES = 2


class Grid(NamedTuple):
    cols: int
    rows: int


ONE_TILE = Grid(1, 1)


@dataclass(frozen=True)
class ImageProcessor:
    """A picture becomes a global view of the whole, followed by a grid of square tiles."""

    candidate_resolutions: Sequence[Sequence[int]]
    """The width and height of each grid that the model knows; the first wins a tie."""
    tile_size: int = 384
    tokens_per_side: int = 14
    """Image tokens along one side of a tile."""
    max_tiles: int = 0
    """0 sets no limit."""

    def grid(self, picture: Rgb, picture_count: int = 1) -> Grid:
        """The grid that keeps the most pixels and then wastes the fewest."""
        if picture_count > _MAX_TILED_PICTURES:
            return ONE_TILE
        height, width = picture.shape[:2]

        def score(grid: Grid) -> tuple[int, int]:
            scale = min(grid.cols * self.tile_size / width, grid.rows * self.tile_size / height)
            kept = min(int(width * scale) * int(height * scale), width * height)
            return kept, -grid.cols * grid.rows

        grids = (
            Grid(w // self.tile_size, h // self.tile_size) for w, h in self.candidate_resolutions
        )
        allowed = (g for g in grids if not self.max_tiles or g.cols * g.rows <= self.max_tiles)
        return max(allowed, key=score, default=ONE_TILE)

    def num_tokens(self, grid: Grid) -> int:
        """The number of image tokens that `arrange` gives."""
        side = self.tokens_per_side
        return side * (side + 1) + 1 + grid.rows * side * (grid.cols * side + 1)

    def split(self, picture: Rgb, grid: Grid) -> list[Rgb]:
        """The tiles in row-major order. With `ONE_TILE`, this is the global view."""
        canvas = _letterbox(picture, grid.cols * self.tile_size, grid.rows * self.tile_size)
        tiles = (np.split(row, grid.cols, axis=1) for row in np.split(canvas, grid.rows))
        return [np.ascontiguousarray(tile) for row in tiles for tile in row]

    def arrange(
        self, global_view: Floats, tiles: Sequence[Floats], grid: Grid, separators: Floats
    ) -> Floats:
        """One picture's embeddings, from those of each view [tokens_per_side ** 2, hidden_size].

        `separators` are `image_newline`, which ends each line of tokens, and `view_separator`.
        """
        image_newline, view_separator = separators
        head = self._with_newlines([global_view], ONE_TILE, image_newline)
        tail = self._with_newlines(tiles, grid, image_newline)
        return np.concatenate([head, view_separator[None], tail])

    def _with_newlines(self, views: Sequence[Floats], grid: Grid, newline: Floats) -> Floats:
        side = self.tokens_per_side
        blocks = np.reshape(views, (grid.rows, grid.cols, side, side, len(newline)))
        lines = blocks.swapaxes(1, 2).reshape(grid.rows * side, -1, len(newline))
        newlines = np.broadcast_to(newline, (len(lines), 1, len(newline)))
        return np.asarray(np.concatenate([lines, newlines], axis=1).reshape(-1, len(newline)))


def _letterbox(picture: Rgb, target_width: int, target_height: int) -> Rgb:
    """As `ImageOps.pad`, except that a very thin picture keeps one line of pixels."""
    height, width = picture.shape[:2]
    if width / height > target_width / target_height:
        size = target_width, max(round(height / width * target_width), 1)
    else:
        size = max(round(width / height * target_height), 1), target_height
    canvas = Image.new('RGB', (target_width, target_height), _GREY)
    corner = round((target_width - size[0]) / 2), round((target_height - size[1]) / 2)
    canvas.paste(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC), corner)
    return np.asarray(canvas)
