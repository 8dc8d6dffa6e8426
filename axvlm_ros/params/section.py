"""What a file has under one node's key, and which nodes that key means."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any

NAME = r'[A-Za-z_][A-Za-z0-9_]{0,254}'
WILDCARDS = ('*', '**')

_PRECEDENCE = (bool, int, float, str)


@dataclass
class _Entry:
    name: str
    by_type: dict[tuple[bool, int], Any] = field(default_factory=dict)


class Section:
    """ROS keeps a table of entries, whose ways show when a name is given twice.

    An entry holds one value of each type, and the first in `_PRECEDENCE` counts, not the latest.
    A nested name takes over the entry of its group, and so never finds an earlier one of its own.
    """

    def __init__(self, key: str) -> None:
        self.key = key
        self.parts = parts_of(key)
        self._entries: list[_Entry] = []
        self._places: dict[str, list[int]] = defaultdict(list)  # Heaps.
        self._latest: dict[str, Any] = {}

    @property
    def is_valid(self) -> bool:
        part = rf'({NAME}|\*\*?)'
        return bool(re.fullmatch(rf'/?{part}(/{part})*', self.key))

    @property
    def node_name(self) -> str:
        return self.parts[-1] if self.parts else ''

    def matches(self, node: str) -> bool:
        """`*` stands for one part of the node's full name, and `**` for any number, even none."""
        names = parts_of(node)
        reached = {0}
        for part in self.parts:
            if part == '**' and reached:
                reached = set(range(min(reached), len(names) + 1))
            else:
                reached = {at + 1 for at in reached if at < len(names) and part in ('*', names[at])}
        return len(names) in reached

    def add(self, name: str, group: str) -> _Entry:
        places = self._places[group or name]
        if not places:
            places.append(len(self._entries))
            self._entries.append(_Entry(name))
        place = heappop(places)
        heappush(self._places[name], place)
        self._entries[place].name = name
        return self._entries[place]

    def assign(self, entry: _Entry, value: Any) -> None:
        self._latest[entry.name] = value
        first = value[0] if isinstance(value, list) else value
        if value is not None:
            rank = _PRECEDENCE.index(str if first is None else type(first))
            entry.by_type[isinstance(value, list), rank] = value

    def values(self) -> dict[str, Any]:
        return {
            entry.name: entry.by_type[min(entry.by_type)] if entry.by_type else None
            for entry in self._entries
        }

    def overruled(self) -> list[str]:
        """The names whose value is not the last one written."""
        values = self.values()
        return [name for name, value in self._latest.items() if values.get(name) is not value]


def parts_of(name: str) -> list[str]:
    return [part for part in name.split('/') if part]
