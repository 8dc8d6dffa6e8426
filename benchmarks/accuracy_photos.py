"""The labelled photos that accuracy.py scores against."""

import json
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

SMALLEST_AREA = 0.02


class Photo(NamedTuple):
    path: Path
    large: list[str]
    """The classes of the objects that fill `SMALLEST_AREA` or more, the largest first."""
    labelled: set[str]
    """The classes of all its objects."""
    objects: list[dict[str, Any]]
    """As labels.json has them, the largest first."""

    def shows(self, names: Collection[str]) -> bool | None:
        """Whether it shows one of these classes; None if only in small, which is not scored."""
        if self.labelled.isdisjoint(names):
            return False
        return any(name in names for name in self.large) or None


Show = Callable[[Photo, str], None]
"""Takes each answer, for a reader."""


def read_photos(folder: Path) -> list[Photo]:
    photos = []
    for photo in json.loads((folder / 'labels.json').read_bytes()):
        things = sorted(photo['objects'], key=lambda thing: -thing['area_fraction'])
        large = dict.fromkeys(t['name'] for t in things if t['area_fraction'] >= SMALLEST_AREA)
        labelled = {thing['name'] for thing in things}
        photos.append(Photo(folder / photo['file'], list(large), labelled, things))
    return photos


def tally(outcomes: Sequence[bool]) -> str:
    return f'{sum(outcomes)} of {len(outcomes)}' if outcomes else ''
