"""A prompt as prefix-cache keys, one per token."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from axvlm_ros.engine.prompt import Prompt, Source


class CacheEntry(NamedTuple):
    """The prefix-cache key of one token: equal prefixes of entries have equal KV caches."""

    token: int
    position: tuple[int, ...]
    vector: tuple[Source, int] | None = None
    """The encoder output that replaces the token's embedding: its source, and its index there."""
    memories: tuple[Source, ...] = ()
    """The cross-attention inputs that the token attends to."""
    span: Hashable = None
    """Under bidirectional attention, the whole span: the token depends on later ones too."""

    @property
    def sources(self) -> tuple[Source, ...]:
        """The encoder inputs that the token needs."""
        return (self.vector[0], *self.memories) if self.vector else self.memories


def prompt_entries(prompt: Prompt) -> list[CacheEntry]:
    count = len(prompt.ids)
    positions = np.arange(count)[None] if prompt.positions is None else prompt.positions
    vectors = {
        token_index: (insert.source, vector_index)
        for insert in prompt.inserts
        for vector_index, token_index in enumerate(insert.rows)
    }
    entries = [
        CacheEntry(token, tuple(position), vectors.get(i), _memories_at(prompt, i))
        for i, (token, position) in enumerate(zip(prompt.ids, positions.T.tolist(), strict=True))
    ]
    for span in prompt.two_way:
        content = frozenset((i, entries[i]) for i in span)  # Unlike a tuple, it caches its hash.
        for i in span:
            entries[i] = entries[i]._replace(span=content)
    return entries


def next_entry(prompt: Prompt, entries: Sequence[CacheEntry], token: int) -> CacheEntry:
    """The entry of a generated `token`; `entries` are the prompt and the answer so far."""
    position = tuple(p + step for p, step in zip(entries[-1].position, prompt.stride, strict=True))
    return CacheEntry(token, position, memories=_memories_at(prompt, len(entries)))


def with_continuations(
    prompt: Prompt, continuations: Iterable[Sequence[int]]
) -> Iterator[list[CacheEntry]]:
    """For each continuation, the prompt's entries followed by its own."""
    start = prompt_entries(prompt)
    for continuation in continuations:
        yield continued(prompt, start, continuation)


def continued(
    prompt: Prompt, start: Sequence[CacheEntry], tokens: Iterable[int]
) -> list[CacheEntry]:
    """A new list of `start`, followed by the entries of generated `tokens`."""
    entries = list(start)
    for token in tokens:
        entries.append(next_entry(prompt, entries, token))
    return entries


def _memories_at(prompt: Prompt, index: int) -> tuple[Source, ...]:
    return tuple(
        memory.source
        for memory in prompt.memories
        if memory.first <= index and (memory.end is None or index < memory.end)
    )


def common_prefix_len(first: Sequence[CacheEntry], second: Sequence[CacheEntry]) -> int:
    for count, (a, b) in enumerate(zip(first, second, strict=False)):
        if a is not b and a != b:
            return count
    return min(len(first), len(second))
