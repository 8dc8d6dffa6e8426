"""What a family gives the engine: token ids, and where pictures enter among them."""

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
    """A picture or a sound, whose vectors are computed only when no cache has them."""

    key: bytes
    encode: Callable[[Cancel], Floats] = field(compare=False)

    @classmethod
    def of(
        cls, content: NDArray[Any], encode: Callable[[Cancel], Floats], *settings: object
    ) -> 'Source':
        """Keyed on `content` and on any `settings` that change its vectors between requests."""
        digest = sha256(repr((content.shape, content.dtype, settings)).encode())
        digest.update(np.ascontiguousarray(content).data)
        return cls(digest.digest(), encode)


@dataclass(frozen=True)
class Insert:
    """A source whose vectors [len(rows), width] replace the embeddings of those rows."""

    source: Source
    rows: Sequence[int]


@dataclass(frozen=True)
class Memory:
    """A source seen by cross-attention from row `first` to `end`; with none, by the answer too."""

    source: Source
    first: int
    end: int | None = None


@dataclass(frozen=True)
class Prompt:
    ids: Sequence[int]
    inserts: Sequence[Insert] = ()
    two_way: Sequence[range] = ()
    """Spans whose rows all see each other."""
    memories: Sequence[Memory] = ()
    positions: Ints | None = None
    """[channels, len(ids)]; None counts from 0 in one channel."""
    stride: Sequence[int] = (1,)
    """What each channel's position gains with each token of the answer."""
    banned: Sequence[int] = ()
    """Ids that the answer may not hold."""
