"""Prompts as rows that can be compared, and packed into one tree."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from axvlm_ros.engine.arrays import Bools
from axvlm_ros.engine.prompt import Prompt, Source


class Row(NamedTuple):
    """All that settles a cache row, given the rows before it. Equal prefixes share a cache."""

    token: int
    position: tuple[int, ...]
    vector: tuple[Source, int] | None = None
    memories: tuple[Source, ...] = ()
    span: Hashable = None
    """In a two-way span, the whole span: its rows depend on those after them too."""


def prompt_rows(prompt: Prompt) -> list[Row]:
    count = len(prompt.ids)
    positions = np.arange(count)[None] if prompt.positions is None else prompt.positions
    vectors = {
        row: (insert.source, index)
        for insert in prompt.inserts
        for index, row in enumerate(insert.rows)
    }
    rows = [
        Row(token, tuple(position), vectors.get(row), _memories_at(prompt, row))
        for row, (token, position) in enumerate(zip(prompt.ids, positions.T.tolist(), strict=True))
    ]
    for span in prompt.two_way:
        content = frozenset((row, rows[row]) for row in span)  # Unlike a tuple, hashed just once.
        for row in span:
            rows[row] = rows[row]._replace(span=content)
    return rows


def next_row(prompt: Prompt, rows: Sequence[Row], token: int) -> Row:
    """The row of an answer's `token`, after the prompt's `rows` and the answer so far."""
    position = tuple(p + step for p, step in zip(rows[-1].position, prompt.stride, strict=True))
    return Row(token, position, memories=_memories_at(prompt, len(rows)))


def continued(prompt: Prompt, answers: Iterable[Sequence[int]]) -> Iterator[list[Row]]:
    """The prompt's rows, followed by those of each answer in turn."""
    start = prompt_rows(prompt)
    for answer in answers:
        rows = list(start)
        for token in answer:
            rows.append(next_row(prompt, rows, token))
        yield rows


def _memories_at(prompt: Prompt, row: int) -> tuple[Source, ...]:
    return tuple(
        memory.source
        for memory in prompt.memories
        if memory.first <= row and (memory.end is None or row < memory.end)
    )


def shared_length(first: Sequence[Row], second: Sequence[Row]) -> int:
    for count, (a, b) in enumerate(zip(first, second, strict=False)):
        if a is not b and a != b:
            return count
    return min(len(first), len(second))


class Tree:
    """Sequences laid end to end, with what they share at their start stored once."""

    def __init__(self, trunk: Sequence[Row]) -> None:
        self.rows = list(trunk)
        self.trunk = len(trunk)
        """The length of the first sequence, whose rows are a plain prefix of the cache."""
        self.fork = len(trunk)
        """The rows that all sequences share."""
        self.tips = [len(trunk) - 1]
        """The last row of each sequence."""
        self._paths: list[tuple[Sequence[Row], Sequence[int]]] = [(trunk, range(len(trunk)))]

    def graft(self, sequence: Sequence[Row], limit: int) -> bool:
        """Add a sequence, unless that would grow the tree beyond `limit` rows."""
        shared, path = max(
            ((shared_length(sequence, rows), path) for rows, path in self._paths),
            key=lambda match: match[0],
        )
        size = len(self.rows) + len(sequence) - shared
        if size > max(limit, len(self.rows)):
            return False
        path = [*path[:shared], *range(len(self.rows), size)]
        self.rows += sequence[shared:]
        self.fork = min(self.fork, shared)
        self.tips.append(path[-1])
        self._paths.append((sequence, path))
        return True

    def visible(self, start: int) -> Bools | None:
        """The mask among the rows from `start`, which is at most `fork`; None if it is causal."""
        rows = self.rows[start:]
        if len(self.rows) == self.trunk and not any(row.span for row in rows):
            return None
        mask = np.zeros((len(rows), len(rows)), dtype=bool)
        for sequence, path in self._paths:
            at = np.array(path[start:], dtype=np.intp) - start
            numbers: dict[Hashable, int] = {None: 0}
            span = np.array([numbers.setdefault(r.span, len(numbers)) for r in sequence[start:]])
            together = (span[:, None] == span) & (span > 0)
            mask[np.ix_(at, at)] = np.tri(len(at), dtype=bool) | together
        return mask
