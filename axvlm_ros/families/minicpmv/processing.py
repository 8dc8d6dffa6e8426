"""MiniCPM-V's image preprocessing: an overview of the picture, and the slices of a large one."""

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
class ImageSlice:
    """An overview or a slice, as `rows` x `cols` patches: the input of one encoder pass."""

    pixel_values: Floats
    """[3, patch_size, patch_size * rows * cols]: the patches side by side, in -1..1."""
    position_ids: Ints
    """[rows * cols], into SigLIP's position embeddings."""
    rows: int
    cols: int


class SliceLayout(NamedTuple):
    """How a picture of some size is cut up. With no slices, `cols` and `rows` are 0."""

    overview_size: Size
    cols: int = 0
    rows: int = 0
    slice_size: Size = (0, 0)


@dataclass(frozen=True)
class ImageProcessor:
    """Slices pictures as upstream does. The defaults are the published model's."""

    scale_resolution: int = 448
    """Each slice has about the area of a square of this side."""
    patch_size: int = 14
    num_patches_per_side: int = 70
    """The side of SigLIP's grid of position embeddings."""
    max_slice_nums: int = 1
    square: bool = False
    """Stretch the picture to one square, for an encoder that is compiled for that shape."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any], max_tiles: int) -> 'ImageProcessor':
        """From the model's config.json and `Options.max_tiles`."""
        slice_config, vision = config.get('slice_config', {}), config.get('vision_config', {})
        patch_size = vision.get('patch_size', cls.patch_size)
        image_size = vision.get('image_size', cls.num_patches_per_side * patch_size)
        limit = slice_config.get('max_slice_nums', 9)
        return cls(
            scale_resolution=slice_config.get('scale_resolution', cls.scale_resolution),
            patch_size=patch_size,
            num_patches_per_side=image_size // patch_size,
            max_slice_nums=min(max_tiles or limit, limit),
        )

    def layout(self, width: int, height: int) -> SliceLayout:
        if self.square:
            return SliceLayout((self.scale_resolution, self.scale_resolution))
        overview_size = self._best_size(width, height)
        ideal = min(math.ceil(width * height / self.scale_resolution**2), self.max_slice_nums)
        if ideal <= 1:
            return SliceLayout(overview_size)
        counts = range(max(ideal - 1, 2), min(ideal + 1, self.max_slice_nums) + 1)
        cols, rows = min(
            ((cols, n // cols) for n in counts for cols in range(1, n + 1) if n % cols == 0),
            key=lambda grid: abs(math.log(width / height) - math.log(grid[0] / grid[1])),
        )
        size = self._best_size(
            _round_to_multiple(width, cols) / cols, _round_to_multiple(height, rows) / rows
        )
        return SliceLayout(overview_size, cols, rows, size)

    def split(self, picture: Rgb, layout: SliceLayout) -> Iterator[ImageSlice]:
        """The overview, then the slices in row-major order."""
        image = Image.fromarray(picture)
        yield self._to_patches(_resize(image, layout.overview_size))
        if layout.rows:
            width, height = layout.slice_size
            whole = _resize(image, (width * layout.cols, height * layout.rows))
            for band in np.split(whole, layout.rows):
                yield from map(self._to_patches, np.split(band, layout.cols, axis=1))

    def position_ids(self, rows: int, cols: int) -> Ints:
        """[rows * cols]: each patch's fractional coordinates, bucketed as in NaViT."""
        side = self.num_patches_per_side
        boundaries = _arange(1 / side, 1 / side, side - 1)
        down, across = (
            np.searchsorted(boundaries, _arange(0, float(np.float32(1 / n)), n), side='right')
            for n in (rows, cols)
        )
        ids: Ints = (down[:, None] * side + across).astype(np.int64).ravel()
        return ids

    def _best_size(self, width: float, height: float) -> Size:
        ratio = width / height
        fitted_height = int(self.scale_resolution / math.sqrt(ratio))
        fitted_width, patch = int(fitted_height * ratio), self.patch_size
        return _round_to_multiple(fitted_width, patch), _round_to_multiple(fitted_height, patch)

    def _to_patches(self, pixels: Rgb) -> ImageSlice:
        patch = self.patch_size
        rows, cols = pixels.shape[0] // patch, pixels.shape[1] // patch
        patches = pixels.reshape(rows, patch, cols, patch, 3).transpose(4, 1, 0, 2, 3)
        pixel_values = patches.reshape(3, patch, -1).astype(np.float32, order='C')
        pixel_values /= 127.5
        pixel_values -= 1
        return ImageSlice(pixel_values, self.position_ids(rows, cols), rows, cols)


def _round_to_multiple(length: int, multiple: int) -> int:
    return max(round(length / multiple), 1) * multiple


def _resize(image: Image.Image, size: Size) -> Rgb:
    return np.asarray(image.resize(size, Image.Resampling.BICUBIC))


def _arange(start: float, step: float, count: int) -> Floats:
    """torch's float32 `arange`, whose rounding puts some patches one bucket too low.

    It fills blocks of 16 as two SIMD vectors of 8, each from a start that is already rounded.
    """
    index = np.arange(count)
    lane = np.where(index < count // 16 * 16, index % 8, 0)
    first = (start + step * (index - lane)).astype(np.float32)
    values: Floats = (first + step * lane).astype(np.float32)
    return values
