"""Which of several readings of a YUV frame's chroma belongs to its luma.

Where colour changes, brightness nearly always does too. Chroma that is read from the wrong place
has its edges elsewhere, and a seam where it runs into padding.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

_COLUMNS = 128  # As many are sampled, or up to twice that.
_MAX_ROWS = 2**14  # No camera has more, and it bounds the memory.
_BLOCK = 8  # Samples on each side.
_MIN_SIGMAS = 4  # By which one reading must follow the luma better than another.
_UNSEEN = 12  # Levels of chroma by which two readings may differ and still look the same.


def best_fit(luma: NDArray[Any], candidates: Sequence[NDArray[Any]]) -> NDArray[Any] | None:
    """One of `candidates`, each [rows, columns, 2]; None if the picture doesn't tell."""
    if len(candidates) == 1:
        return candidates[0]
    rows, columns = candidates[0].shape[:2]
    if not 1 < rows <= _MAX_ROWS:
        return None
    step = max(columns // _COLUMNS, 1)
    # No colour has both U and V at 0, so such a row is padding, unless nothing was ever written.
    filled = [each for each in candidates if each[:, ::step].any(axis=(1, 2)).all()]
    if not filled:
        return None if luma.any() else candidates[0]
    grey = luma[:, :: step * (luma.shape[1] // columns)].astype(np.float32)
    grey = grey.reshape(rows, -1, grey.shape[1]).mean(axis=1)
    fits = [_Fit(each, step, np.diff(grey, axis=0)) for each in filled]
    for fit in sorted(fits, key=lambda fit: fit.seams):
        if all(fit is other or fit.beats(other) for other in fits):
            return fit.chroma
    return None


class _Fit:
    """How well one reading's steps from row to row go with the luma's."""

    def __init__(self, chroma: NDArray[Any], step: int, luma_steps: NDArray[Any]) -> None:
        self.chroma = chroma
        self.sample = np.array([chroma[:, ::step, 0], chroma[:, ::step, 1]], np.float32)
        steps = np.diff(self.sample, axis=1)
        self.seams = float((steps**2 / (2 + np.abs(luma_steps))).sum())
        energies = (_block_sums(steps**2) + 1) * (_block_sums(luma_steps**2) + 1)
        self.correlations = _block_sums(steps * luma_steps) ** 2 / energies

    def beats(self, other: '_Fit') -> bool:
        """Whether it is clearly the better, or no worse to look at."""
        gains = self.correlations - other.correlations
        margin = _MIN_SIGMAS * np.sqrt(np.square(gains).sum())
        if abs(gains.sum()) > margin:
            return bool(gains.sum() > 0)
        is_alike = (np.abs(self.sample - other.sample) > _UNSEEN).mean() < 0.002
        return bool(self.seams < other.seams / 2 or is_alike)


def _block_sums(values: NDArray[Any]) -> Any:
    for axis in (-2, -1):
        values = np.add.reduceat(values, np.arange(0, values.shape[axis], _BLOCK), axis)
    return values
