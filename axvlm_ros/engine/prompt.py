"""What a family gives the engine: token ids, and where encoder outputs go among them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.engine.arrays import Floats, Ints
from axvlm_ros.engine.cancel import Cancel


@dataclass(frozen=True)
class Source:
    """An encoder input (a picture or an audio clip), encoded only on a cache miss of `key`."""

    key: bytes
    encode: Callable[[Cancel], Floats] = field(compare=False)

    @classmethod
    def of(
        cls, content: NDArray[Any], encode: Callable[[Cancel], Floats], *settings: object
    ) -> 'Source':
        """Keyed on `content` and on any `settings` that change its encoding between requests."""
        digest = sha256(repr((content.shape, content.dtype, settings)).encode())
        digest.update(np.ascontiguousarray(content).data)
        return cls(digest.digest(), encode)


@dataclass(frozen=True)
class Insert:
    """A source whose encoder output [len(rows), hidden_size] replaces placeholder embeddings."""

    source: Source
    rows: Sequence[int]
    """The indices of the placeholder tokens in `Prompt.ids`."""


@dataclass(frozen=True)
class Memory:
    """A cross-attention input, for the tokens from index `first` up to but excluding `end`.

    With no `end`, the answer attends to it too.
    """

    source: Source
    first: int
    end: int | None = None


@dataclass(frozen=True)
class Prompt:
    ids: Sequence[int]
    inserts: Sequence[Insert] = ()
    two_way: Sequence[range] = ()
    """Spans of bidirectional attention: the tokens of a span all attend to each other."""
    memories: Sequence[Memory] = ()
    positions: Ints | None = None
    """Position ids [channels, len(ids)], a channel per rotary axis; None is 0, 1, 2... in one."""
    stride: Sequence[int] = (1,)
    """How far each channel's position advances per generated token."""
    banned: Sequence[int] = ()
    """Token ids that are suppressed in the answer."""
