"""Sequence packing: several sequences in one decoder pass, under a tree attention mask."""

from collections.abc import Hashable, Sequence

import numpy as np

from axvlm_ros.engine.arrays import Bools
from axvlm_ros.engine.cache_entry import CacheEntry, common_prefix_len


class TokenTree:
    """A prefix tree of sequences, flattened into `entries`: a shared prefix is stored once."""

    def __init__(self, first: Sequence[CacheEntry]) -> None:
        self.entries = list(first)
        self.prefix_len = len(first)
        """The length of the first sequence: the only one that stays in the prefix cache."""
        self.shared_len = len(first)
        """The length of the prefix that all sequences share."""
        self.leaves = [len(first) - 1]
        """The index in `entries` of each sequence's last token."""
        self._paths: list[tuple[Sequence[CacheEntry], Sequence[int]]] = [(first, range(len(first)))]

    def add(self, sequence: Sequence[CacheEntry], limit: int) -> bool:
        """Add a sequence, unless that would grow the tree beyond `limit` tokens."""
        shared, path = max(
            ((common_prefix_len(sequence, other), path) for other, path in self._paths),
            key=lambda match: match[0],
        )
        size = len(self.entries) + len(sequence) - shared
        if size > max(limit, len(self.entries)):
            return False
        path = [*path[:shared], *range(len(self.entries), size)]
        self.entries += sequence[shared:]
        self.shared_len = min(self.shared_len, shared)
        self.leaves.append(path[-1])
        self._paths.append((sequence, path))
        return True

    def attention_mask(self, start: int) -> Bools | None:
        """The mask among `entries[start:]`, for `start <= shared_len`; None if it is causal."""
        entries = self.entries[start:]
        if len(self.entries) == self.prefix_len and not any(entry.span for entry in entries):
            return None
        mask = np.zeros((len(entries), len(entries)), dtype=bool)
        for sequence, path in self._paths:
            indices = np.array(path[start:], dtype=np.intp) - start
            span_ids: dict[Hashable, int] = {None: 0}
            span = np.array([span_ids.setdefault(e.span, len(span_ids)) for e in sequence[start:]])
            same_span = (span[:, None] == span) & (span > 0)
            mask[np.ix_(indices, indices)] = np.tri(len(indices), dtype=bool) | same_span
        return mask
