"""From a heat map to sightings: its separate peaks, and a score and a box for each."""

import math

import numpy as np

from axvlm_ros.engine import Bools, Floats, Roi, Sighting

# Set on labelled photos, for the default model: see benchmarks/finding.py.
_EVEN_ODDS = 0.14
"""The peak whose score is 0.5."""
_SCORE_SCALE = 0.04
_OUTLINE = 0.5
"""A box holds what is this high, relative to its peak."""
_CORE = 0.8
_SADDLE = 0.35
"""Two peaks are two things if the map between them sinks below this much of the lower."""
_RUNNER_UP = 0.75
"""A further sighting needs this much of the best peak."""
_MAX_SIGHTINGS = 16

Cell = tuple[int, int]


def sightings_in(
    heat: Floats, label: str, size: tuple[int, int], min_score: float
) -> list[Sighting]:
    """Best first, in the pixels of a picture whose width and height are `size`."""
    sightings = []
    for peak in _separate_peaks(heat):
        height = float(heat[peak])
        score = 1 / (1 + math.exp((_EVEN_ODDS - height) / _SCORE_SCALE))
        if score < min_score:
            break
        roi, core = (_box(_region(heat, peak, level), size) for level in (_OUTLINE, _CORE))
        sightings.append(Sighting(label, score, roi, core))
    return sightings


def _separate_peaks(heat: Floats) -> list[Cell]:
    """Highest first."""
    peaks: list[Cell] = []
    left = heat > max(_RUNNER_UP * heat.max(), 0)
    while left.any() and len(peaks) < _MAX_SIGHTINGS:
        peak = divmod(int(np.where(left, heat, 0).argmax()), heat.shape[1])
        hill = _region(heat, peak, _SADDLE)
        if heat[hill].max() <= heat[peak]:
            peaks.append(peak)
        left &= ~hill
    return peaks


def _region(heat: Floats, peak: Cell, level: float) -> Bools:
    """The cells that are connected to a peak, down to `level` times its height."""
    import cv2

    _, labels = cv2.connectedComponents((heat >= level * heat[peak]).astype(np.uint8), None, 4)
    return np.asarray(labels == labels[peak])


def _box(cells: Bools, size: tuple[int, int]) -> Roi:
    rows, columns = np.nonzero(cells)
    left, width = _span(columns.min(), columns.max(), size[0], cells.shape[1])
    top, height = _span(rows.min(), rows.max(), size[1], cells.shape[0])
    return Roi(left, top, width, height)


def _span(first: int, last: int, pixels: int, cells: int) -> tuple[int, int]:
    start = int(first * pixels // cells)
    return start, math.ceil((last + 1) * pixels / cells) - start
