"""A picture as the finder keeps it, and the heat map that it gives for any text vector."""

from dataclasses import dataclass
from functools import cached_property
from io import BytesIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from axvlm_ros.engine import Floats
from axvlm_ros.finder.processing import normalised, resize
from axvlm_ros.frames import Rgb

FORMAT = 1
"""Increase it whenever `Encoding.of` changes, as encodings are cached on disk."""

CELLS = 56
"""Along each side of a heat map."""

_SPATIAL_SIGMA = 0.7  # Patches.
_COLOUR_SCALE = 20.0  # Levels of 8-bit Lab.
_PLAIN = 8  # Levels of 8-bit Lab, between neighbouring cells.
_COHERENT = 0.2  # The mean cosine with its neighbours at which a patch counts in full.
_LEAST_WEIGHT = 0.2


@dataclass(frozen=True, eq=False)
class Encoding:
    patches: NDArray[np.int8]
    """[rows, columns, hidden_size]; times `scales`, they are the weighted patch vectors."""
    scales: Floats
    colours: NDArray[np.uint8]
    """[CELLS, CELLS, 3], in Lab."""
    size: tuple[int, int]
    """The picture's width and height."""

    @classmethod
    def of(cls, picture: Rgb, patches: Floats) -> 'Encoding':
        import cv2

        steps = np.abs(patches).max(axis=-1) / 127
        return cls(
            np.rint(patches / steps[..., None]).astype(np.int8),
            steps * _coherence_weights(patches),
            np.asarray(cv2.cvtColor(resize(picture, CELLS), cv2.COLOR_RGB2LAB), np.uint8),
            (picture.shape[1], picture.shape[0]),
        )

    def to_bytes(self) -> bytes:
        file = BytesIO()
        np.savez(file, **{name: getattr(self, name) for name in self.__dataclass_fields__})
        return file.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> 'Encoding':
        arrays = np.load(BytesIO(data))
        size = tuple(arrays['size'].tolist())
        return cls(arrays['patches'], arrays['scales'], arrays['colours'], size)

    def heat_map(self, vector: Floats) -> Floats:
        """[CELLS, CELLS]: the patches' cosines with a unit vector, upsampled along colour edges."""
        # Not `@`: BLAS would leave its threads spinning on the cores that the models need.
        cosines = np.einsum('rch,h->rc', self.patches, vector) * self.scales
        heat = np.einsum('yxrc,rc->yx', self._upsampling, cosines)
        # Patches of a bare wall echo the things in front of it, so a plain surface counts as one.
        surfaces = self._plain_surfaces
        sums, counts = (np.bincount(surfaces.ravel(), each) for each in (heat.ravel(), None))
        return np.where(surfaces, sums[surfaces] / counts[surfaces], heat).astype(np.float32)

    @cached_property
    def _plain_surfaces(self) -> NDArray[np.int32]:
        """[CELLS, CELLS]: a number for each connected area of even colour, and 0 elsewhere."""
        import cv2

        ranges = cv2.morphologyEx(self.colours, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
        is_plain = (ranges.max(axis=-1) <= _PLAIN).astype(np.uint8)
        return np.asarray(cv2.connectedComponents(is_plain, None, 4)[1], np.int32)

    @cached_property
    def _upsampling(self) -> Floats:
        """Joint bilateral weights [y, x, row, column]: near patches of a like colour count."""
        grid = len(self.patches)
        offsets = ((np.arange(CELLS) + 0.5) * grid / CELLS)[:, None] - (np.arange(grid) + 0.5)
        near = np.exp(-0.5 * (offsets / _SPATIAL_SIGMA) ** 2).astype(np.float32)
        means = np.asarray(Image.fromarray(self.colours).resize((grid, grid), Image.Resampling.BOX))
        gaps = sum(
            np.subtract.outer(self.colours[..., i], means[..., i], dtype=np.float32) ** 2
            for i in range(3)
        )
        weights = near[:, None, :, None] * near[None, :, None, :] / (1 + gaps / _COLOUR_SCALE**2)
        return np.asarray(weights / weights.sum(axis=(2, 3), keepdims=True))


def _coherence_weights(patches: Floats) -> Floats:
    """Below 1 for a patch that is unlike its eight neighbours.

    A vision transformer keeps notes on the whole picture in a few patches of plain background,
    which would show as things that are not there.
    """
    centred = normalised(patches - patches.mean(axis=(0, 1)))
    inside = np.ones((*patches.shape[:2], 1), np.float32)
    coherence = (centred * _neighbour_sums(centred) / _neighbour_sums(inside)).sum(axis=-1)
    return np.asarray(np.interp(coherence, (0, _COHERENT), (_LEAST_WEIGHT, 1)), np.float32)


def _neighbour_sums(grid: Floats) -> Floats:
    padded = np.pad(grid, ((1, 1), (1, 1), (0, 0)))
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return np.asarray(rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] - grid)
