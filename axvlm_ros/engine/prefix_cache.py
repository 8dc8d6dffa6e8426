"""Prefix caching: reuse of the KV cache and of encoder outputs between requests."""

from collections import OrderedDict
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from time import perf_counter

import numpy as np

from axvlm_ros.engine.answer import Usage
from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.cache_entry import CacheEntry, common_prefix_len
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.decoder import Chunk, Decoder
from axvlm_ros.engine.token_tree import TokenTree
from axvlm_ros.errors import CanceledError, ModelError

ENCODER_CACHE_BYTES = 16 * 2**20
MIN_ENCODER_CACHE_ITEMS = 4
"""However large they are, so that cameras which take turns do not evict each other."""
# These bound the memory of one packed pass. The tokens of its first sequence do not count.
MAX_PACKED_TOKENS = 512
MAX_PACKED_SEQUENCES = 64


class PrefixCache:
    """Runs a decoder, and skips the tokens and the encoders whose results are cached."""

    def __init__(self, decoder: Decoder) -> None:
        self.packs = True
        """Whether sequences share a pass. If not, each has its own."""
        self.reuses = True
        """Whether a prefill starts from the cached prefix. If not, it starts from nothing."""
        self.decoder = decoder
        self._cached: list[CacheEntry] = []
        self._encoder_cache: OrderedDict[bytes, Floats] = OrderedDict()

    def clear(self) -> None:
        self._cached = []
        self._encoder_cache.clear()

    def prefill(
        self, sequences: Iterable[Sequence[CacheEntry]], usage: Usage, cancel: Cancel
    ) -> Iterator[Floats]:
        """The next-token logits of each sequence, from as few passes as the decoder allows."""
        for pass_index, tree in enumerate(self._pack(sequences)):
            start = self._reusable_len(tree)
            if pass_index == 0:
                usage.reused_tokens = start
            self._encode(tree.entries[start:], usage, cancel)
            started = perf_counter()
            logits = self._feed(tree, start, cancel)
            usage.prefill_time += perf_counter() - started
            yield from logits

    def kept_len(self, entries: Sequence[CacheEntry], drafted: int, *, is_decoding: bool) -> int:
        """How many cached tokens to keep for a pass over `entries` and `drafted` further tokens."""
        # While decoding, all but the last are cached, unless another request has come in between.
        if is_decoding and common_prefix_len(self._cached, entries) >= len(entries) - 1:
            return len(entries) - 1
        return self._reusable_len(TokenTree(entries), drafted)

    def verify(
        self, entries: Sequence[CacheEntry], start: int, drafted: int, usage: Usage, cancel: Cancel
    ) -> Generator[Floats, None, None]:
        """The logits before each of the last `drafted` entries, and after the last, from one pass.

        Close it at the first wrong token. That one and those after it are then not cached.
        """
        self._encode(entries[start:], usage, cancel)
        outputs = range(len(entries) - 1 - drafted - start, len(entries) - start)
        chunk = self._chunk(TokenTree(entries), start, outputs)
        with self._feeding(start, cancel), closing(self.decoder.feed_lazily(chunk, cancel)) as rows:
            for output, logits in zip(outputs, rows, strict=True):
                _check_finite(logits)
                self._cached += entries[len(self._cached) : start + output + 1]
                yield logits

    def _pack(self, sequences: Iterable[Sequence[CacheEntry]]) -> Iterator[TokenTree]:
        rest = iter(sequences)
        tree = TokenTree(next(rest))
        for sequence in rest:
            limit = min(self.decoder.reach, tree.prefix_len + MAX_PACKED_TOKENS)
            is_full = len(tree.leaves) == (MAX_PACKED_SEQUENCES if self.packs else 1)
            if is_full or not tree.add(sequence, limit):
                yield tree
                tree = TokenTree(sequence)
        yield tree

    def _reusable_len(self, tree: TokenTree, drafted: int = 0) -> int:
        """How many cached tokens to keep. A token whose logits are needed must be fed again."""
        if not self.reuses:
            return 0
        count = min(common_prefix_len(self._cached, tree.entries), tree.shared_len, *tree.leaves)
        count = self.decoder.worth_keeping(count, len(tree.entries) + drafted)
        entries = tree.entries
        # A bidirectional span is reused whole or not at all.
        while count and entries[count].span and entries[count].span == entries[count - 1].span:
            count -= 1
        return count

    def _encode(self, entries: Sequence[CacheEntry], usage: Usage, cancel: Cancel) -> None:
        """Encode the uncached sources of `entries`, and evict the least recently used others."""
        sources = dict.fromkeys(source for entry in entries for source in entry.sources)
        for source in sources:
            if source.key not in self._encoder_cache:
                cancel.check()
                started = perf_counter()
                self._encoder_cache[source.key] = source.encode(cancel)
                usage.encode_time += perf_counter() - started
            self._encoder_cache.move_to_end(source.key)
        while (
            len(self._encoder_cache) > max(len(sources), MIN_ENCODER_CACHE_ITEMS)
            and self._encoder_bytes() > ENCODER_CACHE_BYTES
        ):
            self._encoder_cache.popitem(last=False)

    def _encoder_bytes(self) -> int:
        return sum(vectors.nbytes for vectors in self._encoder_cache.values())

    def _feed(self, tree: TokenTree, start: int, cancel: Cancel) -> Floats:
        """Logits [len(tree.leaves), vocab_size]."""
        outputs = sorted({leaf - start for leaf in tree.leaves})
        chunk = self._chunk(tree, start, outputs)
        with self._feeding(start, cancel):
            logits = self.decoder.feed(chunk, cancel)
            _check_finite(logits)
        self._cached += tree.entries[start : tree.prefix_len]
        return logits[[outputs.index(leaf - start) for leaf in tree.leaves]]

    @contextmanager
    def _feeding(self, start: int, cancel: Cancel) -> Iterator[None]:
        """A pass overwrites the KV cache from `start` on. After a failure, none is trusted."""
        cancel.check()
        del self._cached[start:]
        try:
            yield
        except (CanceledError, GeneratorExit):
            raise
        except BaseException:
            self.clear()
            raise

    def _chunk(self, tree: TokenTree, start: int, outputs: Sequence[int]) -> Chunk:
        entries = tree.entries[start:]
        embeddings = self.decoder.embed([entry.token for entry in entries])
        for i, entry in enumerate(entries):
            if entry.vector:
                source, index = entry.vector
                embeddings[i] = self._encoder_cache[source.key][index]
        memories = list(dict.fromkeys(source for entry in entries for source in entry.memories))
        sees_memory = [[source in entry.memories for source in memories] for entry in entries]
        return Chunk(
            start=start,
            embeddings=embeddings,
            positions=np.array([entry.position for entry in entries], dtype=np.int64).T.copy(),
            outputs=outputs,
            visible=tree.attention_mask(start),
            memories=[self._encoder_cache[source.key] for source in memories],
            sees_memory=np.array(sees_memory) if memories else None,
        )


def _check_finite(logits: Floats) -> None:
    if not np.isfinite(logits).all():
        raise ModelError('The model gave NaN or infinite logits. Check it with axvlm doctor.')
