"""Change detection: whether two pictures differ by more than sensor noise and compression.

Their difference is averaged in cells of 2, 4 and 8 pixels, and its RMS is taken in a sliding window
of 3x3 cells. Noise is spread over all windows, while a change stands out in a few. In doubt the
verdict is "changed", which costs only time. `benchmarks/scene_change.py` measures both errors.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from axvlm_ros.frames.pixels import Rgb
from axvlm_ros.frames.thumbnail import look_alike, make_thumbnail

_Plane = NDArray[np.float32]


class _Limits(NamedTuple):
    """How far the worst window may differ, in levels of 255. The lowest of the three holds."""

    over_most: float
    """Added to the noise as the 95th percentile shows it: the limit for a clean camera.

    It is not for video, whose codecs repeat nearly all blocks exactly and renew a few.
    """
    over_median: float
    """Added to the noise as the median shows it, which no change of under half the picture moves.

    It is larger, as JPEG leaves most blocks alike and moves a few by a whole quantisation step.
    """
    ceiling: float
    """Whatever the noise seems to be, so that a change of everything cannot pass for it."""


# By the side of a cell. The ceilings just clear noise of sigma 8 under JPEG of quality 50.
_LUMA = {2: _Limits(2.5, 6.5, 16.0), 4: _Limits(1.0, 3.0, 8.5), 8: _Limits(1.0, 2.0, 4.5)}
_CHROMA = {2: _Limits(6.5, 12.0, 20.0), 4: _Limits(6.0, 9.5, 12.0), 8: _Limits(2.2, 3.5, 5.5)}
_PEAK_TO_TYPICAL = 2.2  # Gaussian noise puts a picture's worst window about this far up.

_WINDOW = 3  # Cells on a side.
_MIN_SIDE = _WINDOW * max(_LUMA)
# A picture with less brightness or contrast has fainter details, so its ceilings are lower.
_FULL_BRIGHTNESS = 192
_FULL_CONTRAST = 128
_MIN_CONTRAST_FACTOR = 0.5  # Or a bare wall would never be unchanged.


@dataclass(frozen=True, eq=False)
class Signature:
    """What is kept of a picture to compare it with others: a quarter of its bytes."""

    shape: tuple[int, ...]
    thumbnail: Rgb
    planes: tuple[NDArray[np.uint8], ...]
    """Y, Cb and Cr in cells of 2 pixels. A picture too small to measure noise in is kept whole."""
    is_video: bool

    @classmethod
    def of(cls, picture: Rgb, *, is_video: bool = False) -> 'Signature':
        image = Image.fromarray(picture)
        if min(image.size) >= _MIN_SIDE:
            image = image.reduce(2)
            planes = tuple(np.asarray(plane) for plane in image.convert('YCbCr').split())
        else:
            planes = (picture.copy(),)
        return cls(picture.shape, make_thumbnail(image), planes, is_video)

    @property
    def nbytes(self) -> int:
        return self.thumbnail.nbytes + sum(plane.nbytes for plane in self.planes)


def is_unchanged(reference: Signature, newest: Signature) -> bool:
    if reference.shape != newest.shape or not look_alike(reference.thumbnail, newest.thumbnail):
        return False
    if all(map(np.array_equal, reference.planes, newest.planes)):
        return True
    if min(reference.shape[:2]) < _MIN_SIDE:
        return False
    return all(_is_noise(*band, newest.is_video) for band in _bands(reference, newest))


def _bands(reference: Signature, newest: Signature) -> Iterator[tuple[_Plane, _Limits, float]]:
    """For each size of cell: the squared differences, their limits, and the ceiling's factor."""
    brightness = min(float(np.percentile(reference.thumbnail, 99)) / _FULL_BRIGHTNESS, 1.0)
    spread = float(np.ptp(np.percentile(reference.planes[0][::4, ::4], (1, 99))))
    contrast = min(max(spread / _FULL_CONTRAST, _MIN_CONTRAST_FACTOR), brightness)
    y, cb, cr = (
        np.subtract(new, old, dtype=np.float32)
        for new, old in zip(newest.planes, reference.planes, strict=True)
    )
    for cell in _LUMA:
        if cell > min(_LUMA):
            y, cb, cr = _halved(y), _halved(cb), _halved(cr)
        yield y * y, _LUMA[cell], contrast
        yield cb * cb + cr * cr, _CHROMA[cell], brightness


def _is_noise(squares: _Plane, limits: _Limits, ceiling_factor: float, is_video: bool) -> bool:
    rows = squares[:-2] + squares[1:-1] + squares[2:]
    windows = rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
    sample = np.sort(windows[::_WINDOW, ::_WINDOW], axis=None)
    sums = sample[(len(sample) - 1) // 2], sample[int(0.95 * (len(sample) - 1))], windows.max()
    median, most, worst = np.sqrt(sums) / _WINDOW
    limit = min(
        np.inf if is_video else _PEAK_TO_TYPICAL * most + limits.over_most,
        _PEAK_TO_TYPICAL * median + limits.over_median,
        ceiling_factor * limits.ceiling,
    )
    return bool(worst <= limit)


def _halved(plane: _Plane) -> _Plane:
    """The means of 2x2 cells. An odd last row or column is repeated, so that it counts too."""
    height, width = plane.shape
    if height % 2 or width % 2:
        plane = np.pad(plane, ((0, height % 2), (0, width % 2)), 'edge')
    rows = plane[::2] + plane[1::2]
    means: _Plane = rows[:, ::2] + rows[:, 1::2]
    means /= 4
    return means
