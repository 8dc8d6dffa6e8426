"""A picture as the tower sees it: an overview, and the slices of a large one."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from axvlm_ros.engine import Floats, Ints
from axvlm_ros.frames import Rgb

Size = tuple[int, int]
"""Width and height."""


@dataclass(frozen=True)
class View:
    """One pass of the tower and the resampler, over a grid of `rows` x `cols` patches."""

    strip: Floats
    """[3, patch, patch * rows * cols]: the patches side by side, in -1..1."""
    position_ids: Ints
    """[rows * cols], into the tower's table."""
    rows: int
    cols: int


class Slicing(NamedTuple):
    """How a picture of some size is cut up. With no slices, `cols` and `rows` are 0."""

    overview: Size
    cols: int = 0
    rows: int = 0
    slice: Size = (0, 0)


@dataclass(frozen=True)
class Viewer:
    """The image processor's settings, which default to the published model's."""

    side: int = 448
    """Each view has about the area of a square of this side."""
    patch: int = 14
    table_side: int = 70
    max_slices: int = 1
    square: bool = False
    """Stretch the picture to one square view, for a tower that is compiled for that shape."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any], max_tiles: int) -> 'Viewer':
        """From the model's config.json and `Options.max_tiles`."""
        slices, tower = config.get('slice_config', {}), config.get('vision_config', {})
        patch, most = tower.get('patch_size', cls.patch), slices.get('max_slice_nums', 9)
        return cls(
            side=slices.get('scale_resolution', cls.side),
            patch=patch,
            table_side=tower.get('image_size', cls.table_side * patch) // patch,
            max_slices=min(max_tiles or most, most),
        )

    def slicing(self, width: int, height: int) -> Slicing:
        if self.square:
            return Slicing((self.side, self.side))
        overview = self._fit(width, height)
        wanted = min(math.ceil(width * height / self.side**2), self.max_slices)
        if wanted <= 1:
            return Slicing(overview)
        counts = range(max(wanted - 1, 2), min(wanted + 1, self.max_slices) + 1)
        cols, rows = min(
            ((cols, n // cols) for n in counts for cols in range(1, n + 1) if n % cols == 0),
            key=lambda grid: abs(math.log(width / height) - math.log(grid[0] / grid[1])),
        )
        size = self._fit(_snap(width, cols) / cols, _snap(height, rows) / rows)
        return Slicing(overview, cols, rows, size)

    def views(self, picture: Rgb, slicing: Slicing) -> Iterator[View]:
        """The overview, then the slices row by row."""
        image = Image.fromarray(picture)
        yield self._view(_resized(image, slicing.overview))
        if slicing.rows:
            width, height = slicing.slice
            whole = _resized(image, (width * slicing.cols, height * slicing.rows))
            for band in np.split(whole, slicing.rows):
                yield from map(self._view, np.split(band, slicing.cols, axis=1))

    def position_ids(self, rows: int, cols: int) -> Ints:
        """The table entry [rows * cols] nearest to each patch's share of the picture."""
        edges = _arange(1 / self.table_side, 1 / self.table_side, self.table_side - 1)
        down, across = (
            np.searchsorted(edges, _arange(0, float(np.float32(1 / n)), n), side='right')
            for n in (rows, cols)
        )
        ids: Ints = (down[:, None] * self.table_side + across).astype(np.int64).ravel()
        return ids

    def _fit(self, width: float, height: float) -> Size:
        ratio = width / height
        fitted_height = int(self.side / math.sqrt(ratio))
        return _snap(int(fitted_height * ratio), self.patch), _snap(fitted_height, self.patch)

    def _view(self, pixels: Rgb) -> View:
        rows, cols = pixels.shape[0] // self.patch, pixels.shape[1] // self.patch
        patches = pixels.reshape(rows, self.patch, cols, self.patch, 3).transpose(4, 1, 0, 2, 3)
        strip = patches.reshape(3, self.patch, -1).astype(np.float32, order='C')
        strip /= 127.5
        strip -= 1
        return View(strip, self.position_ids(rows, cols), rows, cols)


def _snap(length: int, multiple: int) -> int:
    return max(round(length / multiple), 1) * multiple


def _resized(image: Image.Image, size: Size) -> Rgb:
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))


def _arange(start: float, step: float, count: int) -> Floats:
    """torch's float32 `arange`, whose rounding puts some patches one entry lower than it should.

    It fills blocks of 16 as two vectors of 8, each counted from a start that is already rounded.
    """
    index = np.arange(count)
    lane = np.where(index < count // 16 * 16, index % 8, 0)
    first = (start + step * (index - lane)).astype(np.float32)
    values: Floats = (first + step * lane).astype(np.float32)
    return values
