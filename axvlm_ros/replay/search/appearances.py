"""Sightings in frame after frame -> the best few, with each stay in view counted once."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from axvlm_ros.engine import Sighting
from axvlm_ros.replay.search.encoder import EncodedFrame
from axvlm_ros.replay.search.results import Result

FLICKER = 1.0
"""Seconds between two sightings within which a thing has not left, even if a frame missed it."""


Finish = Callable[[EncodedFrame, Sequence[Sighting]], list[Result]]
"""Places a frame's sightings. It is slow, so only those that may be kept are given to it."""


@dataclass
class _Appearance:
    frame: EncodedFrame
    sightings: list[Sighting]
    first: float
    last: float
    frames: int = 1
    is_in_view: bool = True


class Appearances:
    """Keeps `count` results a thing, or all with 0, and one frame for each thing now in view.

    Neighbouring frames at most `max_gap` seconds apart are one appearance; None joins no frames.
    """

    def __init__(self, count: int, max_gap: float | None, finish: Finish) -> None:
        self.totals: Counter[str] = Counter()
        self._count = count
        self._max_gap = max_gap
        self._finish = finish
        self._open: dict[str, _Appearance] = {}
        self._best: dict[str, list[tuple[float, int, Result]]] = defaultdict(list)
        self._order = itertools.count(step=-1)  # Of equal scores, the earlier is the better.

    def add(self, frame: EncodedFrame, sightings: Sequence[Sighting]) -> None:
        """Frames come in the order of time, and their sightings best first."""
        seconds = frame.source.seconds or 0.0
        by_label = defaultdict(list)
        for sighting in sightings:
            by_label[sighting.label].append(sighting)
        for label, appearance in list(self._open.items()):
            appearance.is_in_view &= label in by_label
            if self._has_ended(appearance, seconds):
                self._close(label)
        for label, seen in by_label.items():
            if not (known := self._open.get(label)):
                self._open[label] = _Appearance(frame, seen, seconds, seconds)
                continue
            known.last, known.frames, known.is_in_view = seconds, known.frames + 1, True
            if seen[0].score > known.sightings[0].score:
                known.frame, known.sightings = frame, seen

    def results(self) -> list[Result]:
        """Best first."""
        for label in list(self._open):
            self._close(label)
        ranked = sorted(itertools.chain(*self._best.values()), reverse=True)
        return [result for _, _, result in ranked]

    def _has_ended(self, appearance: _Appearance, seconds: float) -> bool:
        if self._max_gap is None:
            return True
        return seconds - appearance.last > (self._max_gap if appearance.is_in_view else FLICKER)

    def _close(self, label: str) -> None:
        appearance, best = self._open.pop(label), self._best[label]
        self.totals[label] += len(appearance.sightings)
        if len(best) == self._count > 0 and appearance.sightings[0].score <= best[0][0]:
            return
        for result in self._finish(appearance.frame, appearance.sightings):
            in_view = (appearance.first, appearance.last)
            result = replace(result, in_view=in_view, frames=appearance.frames)
            keep = heapq.heappushpop if len(best) == self._count > 0 else heapq.heappush
            keep(best, (result.sighting.score, next(self._order), result))
