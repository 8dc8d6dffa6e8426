"""Frames that are not independent, joined into groups. A group is one observation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.frames import Rgb

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

GAP = 10.0
"""Seconds within which two frames are neighbours."""
STRETCH = 20.0
"""The least seconds of each part, where a long run of neighbours is cut up."""
# The Bhattacharyya coefficient of colour histograms. At 1 Hz, five in six frames of a drive reach
# it with the next, and under 1% of pairs of unrelated photos do. Pixels correlate in neither.
_MIN_COLOUR_OVERLAP = 0.85
_MIN_COLOUR_OVERLAP_IN_A_DRIVE = 0.7  # Where most pictures are like the next, a turn is no cut.
# Looser than a watch's test for an unchanged scene, to let noise, shake and exposure through.
_MAX_CHANGE = 24
_MAX_CHANGED_CELLS = 15  # 2% of a thumbnail.


class Moment(NamedTuple):
    """Where a frame is in a recording, or else in a folder, which has an order but no times."""

    timeline: str
    place: float
    """Seconds; in a folder, the picture's number."""
    is_folder: bool = False


class _Timeline(NamedTuple):
    frames: Indices
    seconds: Floats
    """Ascending. A folder's are made up: 1 s a picture, and a gap where it is unlike the last."""
    is_folder: bool


@dataclass(frozen=True)
class Groups:
    labels: Mask
    """Of each frame."""
    numbers: Indices
    """Each frame's group, from 0. The frames of a group have one label."""
    timelines: Sequence[_Timeline] = ()

    def __len__(self) -> int:
        return int(self.numbers.max()) + 1

    @cached_property
    def weights(self) -> Floats:
        """Of each frame, so that each group weighs 1."""
        return np.asarray(1 / np.bincount(self.numbers)[self.numbers], float)

    def count(self, label: bool) -> int:
        return len(np.unique(self.numbers[self.labels == label]))

    def means(self, values: Floats | Mask, label: bool) -> Floats:
        """For each group of that label, the mean of its frames' values."""
        sums = np.bincount(self.numbers, self.weights * values)
        return np.asarray(sums[np.unique(self.numbers[self.labels == label])], float)

    def apart_from(self, group: int) -> Mask:
        """The frames that are neither in that group nor its neighbours, whatever their label."""
        apart: Mask = self.numbers != group
        for frames, seconds, _ in self.timelines:
            if len(own := seconds[self.numbers[frames] == group]):
                before = np.searchsorted(own, seconds - GAP, 'left')
                apart[frames[np.searchsorted(own, seconds + GAP, 'right') > before]] = False
        return apart


def group_frames(
    labels: Sequence[bool], thumbnails: Sequence[Rgb], moments: Sequence[Sequence[Moment]]
) -> Groups:
    """Frames of one label are joined if they are in one stretch, or show the same scene."""
    truth, numbers = np.array(labels, bool), np.arange(len(labels))
    timelines = list(_timelines(thumbnails, moments))
    stretches = [stretch for line in timelines for stretch in _stretches(line, truth)]
    cells = np.array([each.reshape(-1, 3).T for each in thumbnails], np.int16)
    cells -= cells.mean(axis=(1, 2), keepdims=True).round().astype(np.int16)
    few_cells = cells[..., ::13].copy()  # They rule out most frames, and far sooner.

    def join(frames: Indices) -> None:
        numbers[np.isin(numbers, numbers[frames])] = numbers[frames].min()

    for stretch in stretches:
        join(stretch)
    # By their middles: the ends of two stretches are alike however fast the robot moves.
    for middle in {stretch[len(stretch) // 2] for stretch in stretches}:
        others = np.flatnonzero((truth == truth[middle]) & (numbers != numbers[middle]))
        for some in (few_cells, cells):
            others = others[_changed_cells(some[middle], some[others]) <= _MAX_CHANGED_CELLS]
        join(np.append(others, middle))
    return Groups(truth, np.unique(numbers, return_inverse=True)[1], timelines)


def _timelines(
    thumbnails: Sequence[Rgb], moments: Sequence[Sequence[Moment]]
) -> Iterator[_Timeline]:
    lines: dict[tuple[str, bool], set[tuple[float, int]]] = {}
    for frame, own in enumerate(moments):
        for timeline, place, is_folder in own:
            lines.setdefault((timeline, is_folder), set()).add((place, frame))
    for (_, is_folder), places in lines.items():
        times, frames = map(np.array, zip(*sorted(places), strict=True))
        if is_folder:
            times = _made_up_seconds(times, [thumbnails[frame] for frame in frames])
        yield _Timeline(frames, times, is_folder)


def _made_up_seconds(numbers: Indices, thumbnails: Sequence[Rgb]) -> Floats:
    roots = np.sqrt([_histogram(each) for each in thumbnails])
    overlaps = (roots[1:] * roots[:-1]).sum(1)
    is_drive = 2 * (overlaps >= _MIN_COLOUR_OVERLAP).sum() > len(overlaps)
    least = _MIN_COLOUR_OVERLAP_IN_A_DRIVE if is_drive else _MIN_COLOUR_OVERLAP
    steps = np.where(overlaps >= least, 1.0, 2 * GAP)
    steps[np.diff(numbers) == 0] = 0  # Crops of one picture.
    return np.cumsum([0, *steps])


def _stretches(line: _Timeline, labels: Mask) -> Iterator[Indices]:
    """No cut depends on how many frames there are, so denser frames make no more stretches."""
    for label in np.unique(labels[line.frames]):
        places = np.flatnonzero(labels[line.frames] == label)
        for run in np.split(places, np.flatnonzero(np.diff(line.seconds[places]) > GAP) + 1):
            seconds = line.seconds[run]
            # A folder's pictures may be far denser than its made-up seconds.
            parts = 1 if line.is_folder else max(int((seconds[-1] - seconds[0]) / STRETCH), 1)
            cuts = np.linspace(seconds[0], seconds[-1], parts + 1)[1:-1]
            yield from np.split(line.frames[run], np.searchsorted(seconds, cuts))


def _histogram(thumbnail: Rgb) -> Floats:
    bins = thumbnail.reshape(-1, 3) // 32 @ np.array([64, 8, 1])
    return np.asarray(np.bincount(bins, minlength=512) / len(bins), float)


def _changed_cells(cells: NDArray[np.int16], others: NDArray[np.int16]) -> Indices:
    return np.asarray((np.abs(others - cells).max(axis=1) > _MAX_CHANGE).sum(axis=1))
