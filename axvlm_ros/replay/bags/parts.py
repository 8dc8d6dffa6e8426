"""The parts between a clock's jumps, and what to tell the user about them."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.replay.bags.clocks import MAX_PAUSE, Position, Run, Stretch

_DAY = 86_400 * 10**9
_MAX_PAUSE_AT_ZERO = 30 * 10**9  # On simulated time, what comes before /clock is recorded at zero.
_MAX_LISTED = 10


@dataclass(frozen=True)
class Part:
    """The messages from `run` up to `next_run`, and from `start` to `end` in nanoseconds."""

    run: int
    next_run: int
    start: int
    end: int
    frames: int


def find_parts(runs: Sequence[Run]) -> list[Part]:
    """In the order of writing. A run with no frames is no jump: it is such as /tf, appended."""
    jumps = [n for n in range(1, len(runs)) if any(s.frames for s in runs[n].stretches.values())]
    found = [
        (each.first, Part(run, next_run, each.start, each.end, each.frames))
        for run, next_run in itertools.pairwise([0, *jumps, len(runs)])
        for each in _joined(runs[run:next_run])
    ]
    return [part for _, part in sorted(found, key=lambda pair: pair[0])]


def holds(
    part: Part, runs: Sequence[Run], times: NDArray[np.int64], positions: NDArray[np.int64]
) -> NDArray[np.bool_]:
    """Which messages are the part's. `positions` has a row for files, blocks and offsets."""
    inside = (part.start <= times) & (times <= part.end) & _since(runs[part.run].first, positions)
    if part.next_run < len(runs):
        inside &= ~_since(runs[part.next_run].first, positions)
    return inside


def describe_parts(path: Path, parts: Sequence[Part]) -> str:
    start = min(part.start for part in parts)
    lines = []
    for number, part in enumerate(parts[:_MAX_LISTED]):
        times = f'{(part.start - start) / 1e9:.3f} to {(part.end - start) / 1e9:.3f} s'
        line = f"'{path}#{number + 1}': {part.frames:,} frame{'s' * (part.frames != 1)}, {times}"
        if number:
            jump = (part.start - parts[number - 1].end) / 1e9
            line += f', after a jump {"forward" if jump > 0 else "back"} by {abs(jump):,.3f} s'
        lines.append(line)
    if len(parts) > _MAX_LISTED:
        lines.append(f"and {len(parts) - _MAX_LISTED:,} more, up to '{path}#{len(parts)}'")
    by_time = sorted((part for part in parts if part.frames), key=lambda part: part.start)
    overlap = any(later.start <= part.end for part, later in itertools.pairwise(by_time))
    return (
        f"The clock of '{path}' jumps, so the bag has {len(parts):,} parts. "
        + 'Where their times overlap, the whole bag mixes their frames. ' * overlap
        + "Name a part to read it alone, with times from its own start, or use the whole bag's "
        'times:' + ''.join(f'\n  {line}' for line in lines)
    )


def point_to_parts(path: Path, parts: Sequence[Part]) -> str:
    """One sentence to end an error with; none for a bag of one part."""
    if len(parts) == 1:
        return ''
    most = 1 + max(range(len(parts)), key=lambda number: parts[number].frames)
    return (
        f" The bag's clock jumps: name one of its {len(parts):,} parts, such as '{path}#{most}', "
        "for times from that part's start."
    )


def _joined(runs: Sequence[Run]) -> list[Stretch]:
    """Gaps are judged in the order of time, as a bag may be written one topic after another."""
    stretches = [each for run in runs for each in run.stretches.values()]
    stretches.sort(key=lambda each: each.start)
    # Those of different runs may overlap, or lie within one another.
    ends = itertools.accumulate((each.end for each in stretches), max)
    stretches = [replace(each, end=end) for each, end in zip(stretches, ends, strict=True)]
    limits = (MAX_PAUSE if each.end else _MAX_PAUSE_AT_ZERO for each in stretches)
    stretches = _join(stretches, [gap <= next(limits) for gap in _gaps(stretches)])
    gaps = _gaps(stretches)
    # Latched messages keep the time at which they were first sent.
    is_ordinary = [
        gap <= _DAY and each.end != 0 and not each.frames
        for each, gap in zip(stretches, gaps, strict=False)
    ]
    for n, (before, after) in enumerate(itertools.pairwise(gaps)):
        shot = stretches[n + 1]
        is_regular = max(before, after) <= 2 * min(before, after, _DAY)
        if is_regular and shot.end - shot.start < 10**9:  # A time-lapse.
            is_ordinary[n] = is_ordinary[n + 1] = True
    return _join(stretches, is_ordinary)


def _gaps(stretches: list[Stretch]) -> list[int]:
    return [later.start - each.end for each, later in itertools.pairwise(stretches)]


def _join(stretches: list[Stretch], is_bridged: list[bool]) -> list[Stretch]:
    joined = stretches[:1]
    for each, bridged in zip(stretches[1:], is_bridged, strict=True):
        if bridged:
            last = joined.pop()
            first, frames = min(last.first, each.first), last.frames + each.frames
            each = replace(each, start=last.start, first=first, frames=frames)
        joined.append(each)
    return joined


def _since(first: Position, positions: NDArray[np.int64]) -> NDArray[np.bool_]:
    (file, block, offset), (files, blocks, offsets) = first, positions
    in_file = (blocks > block) | ((blocks == block) & (offsets >= offset))
    return np.asarray((files > file) | ((files == file) & in_file))
