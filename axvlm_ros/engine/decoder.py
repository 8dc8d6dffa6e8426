"""What a backend gives the engine: a language model with a KV cache."""

from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from axvlm_ros.engine.arrays import Bools, Floats, Ints
from axvlm_ros.engine.cancel import Cancel


@dataclass(frozen=True)
class Chunk:
    """The input of one forward pass: n new tokens, which attend to all `start` cached ones."""

    start: int
    """How many cached tokens to keep. The KV cache is truncated to this length first."""
    embeddings: Floats
    """[n, hidden_size], or as wide as `Decoder.embed` gives them."""
    positions: Ints
    """Position ids [channels, n]. Not always cache indices: packed sequences repeat them."""
    outputs: Sequence[int]
    """The indices of the new tokens whose logits are needed, ascending."""
    visible: Bools | None = None
    """The attention mask [n, n]: whether new token i attends to new token j. None is causal."""
    memories: Sequence[Floats] = ()
    """Cross-attention inputs (encoder outputs). One that recurs is the same array object."""
    sees_memory: Bools | None = None
    """The cross-attention mask [n, len(memories)]; None where there are no memories."""


class Decoder(ABC):
    """Takes embeddings, keeps the KV cache and returns logits."""

    capacity: int
    """The context length: the most tokens that the KV cache holds."""

    @abstractmethod
    def embed(self, ids: Sequence[int]) -> Floats:
        """A new array [len(ids), hidden_size] of the tokens' embeddings.

        It is wider where later layers take an input too (DeepStack): each further `hidden_size`
        columns are added to one more layer's output. They are zero here, and an encoder fills them.
        """

    @abstractmethod
    def feed(self, chunk: Chunk, cancel: Cancel) -> Floats:
        """One forward pass: cache the tokens, and return logits [len(chunk.outputs), vocab_size].

        When it is canceled, the first `chunk.start` cached tokens stay valid.
        """

    def feed_lazily(self, chunk: Chunk, cancel: Cancel) -> Generator[Floats, None, None]:
        """`feed`, one output at a time. Closing it early saves the rest of the work.

        The KV cache then holds the tokens up to the last output that was taken.
        """
        yield from self.feed(chunk, cancel)

    def cost(self, start: int, total: int) -> float:
        """The estimated time of the pass from `start` tokens to `total`, in decode passes.

        At this default of one for each token, no draft pays.
        """
        return total - start

    @property
    def reach(self) -> int:
        """The maximum prefill length, in tokens; questions are packed up to it.

        Tokens beyond it go in more slowly.
        """
        return self.capacity

    def worth_keeping(self, cached: int, total: int) -> int:
        """How many of `cached` reusable tokens to keep for a sequence of `total` tokens.

        Where prefill comes in fixed shapes, starting afresh can be faster than continuing.
        """
        return cached


def zero_padded(embeddings: Floats, width: int) -> Floats:
    """A new float32 array [len(embeddings), width] that starts with the embeddings' columns."""
    padded = np.zeros((len(embeddings), width), np.float32)
    padded[:, : embeddings.shape[1]] = embeddings
    return padded
