"""Words to saved frames: shortlist by the pooled vectors, then confirm with the finder.

The vectors rank pictures, but cannot tell absent from present. The finder can, at the cost of
encoding a picture, so it is given few frames, and none that is like one it has had.
"""

import math
from dataclasses import dataclass

import numpy as np

from axvlm_ros.engine import Cancel
from axvlm_ros.engine.arrays import Bools, Floats, Ints
from axvlm_ros.engine.finder import Finder
from axvlm_ros.engine.sighting import Sighting
from axvlm_ros.recall.index import Index
from axvlm_ros.recall.snapshot import Snapshot
from axvlm_ros.recall.store import Store

_PATIENCE = 5  # Frames in a row without the thing, after which a search for more of it ends.
_SPARE = 5  # Frames that may be checked beyond those asked for; twice that for the newest.
_RIVALS = 2  # Frames that are checked in any case, beyond those asked for, as they may be better.
_BATCH = 512  # Rows that are compared at a time with those checked.

# Set on labelled photos, for the finder's scale of scores. Stricter would lose plain sightings.
_ODDS_EXPONENT = 0.3
_MAX_ODDS_FACTOR = 4.5


@dataclass(frozen=True)
class Match:
    snapshot: Snapshot
    sighting: Sighting
    """The finder's best, in the pixels of the JPEG."""
    jpeg_size: tuple[int, int]
    is_rewound: bool
    """Whether the clock was set back since, so that `seen` does not tell its age."""


def search(
    store: Store,
    finder: Finder,
    thing: str,
    min_score: float,
    cancel: Cancel,
    count: int = 3,
    newest_first: bool = False,
    between: tuple[float, float] | None = None,
) -> list[Match]:
    """The best or newest frames that show the thing; only those last seen `between` two times."""
    entries = store.index.entries
    rows = np.arange(len(entries))
    if between:
        seen = entries['seen']
        rows = rows[(between[0] <= seen) & (seen <= between[1]) & ~entries['rewound']]
    if not len(rows):
        return []
    shortlist = Shortlist(store.index, rows, finder.embed_text(thing, cancel), count, newest_first)
    min_score, matches = min_score_among(len(rows), min_score), {}
    while (row := shortlist.next()) is not None:
        snapshot, picture = store.read(int(entries['id'][row]))
        found = finder.find(picture, [thing], min_score, cancel)
        shortlist.report(row, bool(found))
        if found:
            size = picture.shape[1], picture.shape[0]
            matches[row] = Match(snapshot, found[0], size, bool(entries['rewound'][row]))
    kept = [matches[row] for row in shortlist.hits]
    return (kept if newest_first else sorted(kept, key=lambda m: -m.sighting.score))[:count]


def min_score_among(frames: int, min_score: float) -> float:
    """The score that a sighting needs: the more frames, the likelier that one has a look-alike."""
    factor = min(math.pow(frames, _ODDS_EXPONENT), _MAX_ODDS_FACTOR)
    return factor * min_score / (factor * min_score + 1 - min_score)


class Shortlist:
    """Picks the next row to confirm, given how those before it turned out."""

    def __init__(
        self, index: Index, rows: Ints, text: Floats, count: int, newest_first: bool
    ) -> None:
        self.hits: list[int] = []
        """The confirmed rows, newest first; no two are alike."""
        self._index = index
        self._count = count
        self._newest_first = newest_first
        self._recency = index.entries['recency']
        self._cosines = np.zeros(len(index), np.float32)
        self._cosines[rows] = index.cosines(text, rows)
        self._by_recency = rows[np.argsort(-self._recency[rows])]
        self._by_cosine = self._by_recency[
            np.argsort(-self._cosines[self._by_recency], kind='stable')
        ]
        self._median = self._cosines[self._by_cosine[len(rows) // 2]]
        self._is_open = np.ones(len(index), bool)
        self._checked: dict[int, bool] = {}
        self._misses = 0

    def next(self) -> int | None:
        if self._newest_first and self.hits:
            budget = 2 * (self._count + _SPARE)
        else:
            budget = self._count + (_SPARE if len(self.hits) < self._count else _RIVALS)
        if (self.hits and self._misses >= _PATIENCE) or len(self._checked) >= budget:
            return None
        if self._newest_first and self.hits and not self._misses:
            # Jump to the newest frame that looks the part; after a miss, try the likeliest.
            bar = (self._median + self._cosines[self.hits].max()) / 2
            row = self._first_open(self._by_recency[self._cosines[self._by_recency] >= bar])
            if row is not None:
                return row
        return self._first_open(self._by_cosine)

    def report(self, row: int, is_hit: bool) -> None:
        self._checked[row], self._is_open[row] = is_hit, False
        self._misses = 0 if is_hit else self._misses + 1
        if is_hit:
            hits = np.array(self.hits, np.int64)
            unlike = hits[~self._index.are_alike(row, hits)].tolist()
            self.hits = sorted([row, *unlike], key=lambda hit: -self._recency[hit])

    def _first_open(self, order: Ints) -> int | None:
        order = order[self._is_open[order]]
        if self._newest_first and len(self.hits) >= self._count:
            order = order[self._recency[order] > self._recency[self.hits[self._count - 1]]]
        for start in range(0, len(order), _BATCH):
            rows = order[start : start + _BATCH]
            for checked in reversed(self._checked):  # The last settles the most.
                is_settled = self._are_settled_by(checked, rows)
                self._is_open[rows[is_settled]] = False
                if not len(rows := rows[~is_settled]):
                    break
            else:
                return int(rows[0])
        return None

    def _are_settled_by(self, checked: int, rows: Ints) -> Bools:
        """Not every alike row: a small thing may have come or gone between two of them."""
        settled: Bools = np.ones(len(rows), bool)
        if not self._checked[checked]:
            settled = self._cosines[rows] <= self._cosines[checked]
        elif self._newest_first:
            settled = self._recency[rows] < self._recency[checked]
        settled[settled] = self._index.are_alike(checked, rows[settled])
        return settled
