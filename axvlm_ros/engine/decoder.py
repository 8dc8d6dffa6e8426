"""What a backend gives the engine: a language model with a KV cache."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from axvlm_ros.engine.arrays import Bools, Floats, Ints
from axvlm_ros.engine.cancel import Cancel


@dataclass(frozen=True)
class Chunk:
    """n new rows for a decoder. Each of them sees all `start` cached rows."""

    start: int
    """The cached rows to keep. Those beyond are dropped: this is how a decoder rewinds."""
    embeddings: Floats
    """[n, width]"""
    positions: Ints
    """[channels, n]. Not always the cache row: packed questions repeat positions."""
    outputs: Sequence[int]
    """The new rows whose logits are wanted, ascending."""
    visible: Bools | None = None
    """[n, n]: whether new row i sees new row j. None is the causal mask."""
    memories: Sequence[Floats] = ()
    """Vectors for cross-attention. A memory that recurs is the same array object."""
    sees_memory: Bools | None = None
    """[n, len(memories)]; None where there are no memories."""


class Decoder(ABC):
    """Takes embeddings, keeps the KV cache and returns logits."""

    capacity: int
    """The most rows that the cache holds."""

    @abstractmethod
    def embed(self, ids: Sequence[int]) -> Floats:
        """A new array [len(ids), width] of the tokens' embeddings."""

    @abstractmethod
    def feed(self, chunk: Chunk, cancel: Cancel) -> Floats:
        """Cache the chunk's rows and return logits [len(chunk.outputs), vocabulary].

        When it is canceled, the first `chunk.start` cached rows stay valid.
        """

    @property
    def reach(self) -> int:
        """The most rows that go in at the speed of prefill; questions are packed up to it."""
        return self.capacity

    def worth_keeping(self, cached: int, total: int) -> int:
        """How many of `cached` reusable rows to keep on the way to `total` rows.

        Where prefill comes in fixed shapes, starting afresh can be faster than continuing.
        """
        return cached
