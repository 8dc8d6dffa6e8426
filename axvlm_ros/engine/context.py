"""The decoder's cache and the pictures' vectors, reused wherever the content is the same."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter

import numpy as np

from axvlm_ros.engine.answer import Usage
from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.decoder import Chunk, Decoder
from axvlm_ros.engine.prompt import Source
from axvlm_ros.engine.rows import Row, Tree, shared_length
from axvlm_ros.errors import CanceledError, ModelError

VECTOR_CACHE_BYTES = 16 * 2**20
MAX_PACKED_ROWS = 512  # Beyond its first sequence. With the next, it bounds a pack's memory.
MAX_PACKED_SEQUENCES = 64


class Context:
    def __init__(self, decoder: Decoder) -> None:
        self._decoder = decoder
        self._cached: list[Row] = []
        self._vectors: OrderedDict[bytes, Floats] = OrderedDict()

    def forget(self) -> None:
        self._cached = []
        self._vectors.clear()

    def read(
        self, sequences: Iterable[Sequence[Row]], usage: Usage, cancel: Cancel
    ) -> Iterator[Floats]:
        """The logits that follow each sequence, from as few passes as the decoder allows."""
        for number, tree in enumerate(self._pack(sequences)):
            start = self._reusable(tree)
            if number == 0:
                usage.reused_tokens = start
            self._encode(tree.rows[start:], usage, cancel)
            began = perf_counter()
            logits = self._feed(tree, start, cancel)
            usage.prefill_time += perf_counter() - began
            yield from logits

    def step(self, rows: Sequence[Row], usage: Usage, cancel: Cancel) -> Floats:
        """The logits that follow `rows`, which are the last sequence read and one more."""
        if shared_length(self._cached, rows) < len(rows) - 1:  # Another request came between.
            return next(self.read([rows], Usage(), cancel))
        self._encode(rows[-1:], usage, cancel)
        logits: Floats = self._feed(Tree(rows), len(rows) - 1, cancel)[0]
        return logits

    def _pack(self, sequences: Iterable[Sequence[Row]]) -> Iterator[Tree]:
        rest = iter(sequences)
        tree = Tree(next(rest))
        for sequence in rest:
            limit = min(self._decoder.reach, tree.trunk + MAX_PACKED_ROWS)
            if len(tree.tips) == MAX_PACKED_SEQUENCES or not tree.graft(sequence, limit):
                yield tree
                tree = Tree(sequence)
        yield tree

    def _reusable(self, tree: Tree) -> int:
        """How many cached rows to keep. A row whose logits are wanted must be fed again."""
        count = min(shared_length(self._cached, tree.rows), tree.fork, *tree.tips)
        count = self._decoder.worth_keeping(count, len(tree.rows))
        while (
            count and tree.rows[count].span and tree.rows[count].span == tree.rows[count - 1].span
        ):
            count -= 1
        return count

    def _encode(self, rows: Sequence[Row], usage: Usage, cancel: Cancel) -> None:
        """Have the vectors of every source in `rows` at hand, dropping the oldest others."""
        sources = dict.fromkeys(source for row in rows for source in _sources(row))
        for source in sources:
            if source.key not in self._vectors:
                cancel.check()
                began = perf_counter()
                self._vectors[source.key] = source.encode(cancel)
                usage.encode_time += perf_counter() - began
            self._vectors.move_to_end(source.key)
        while len(self._vectors) > max(len(sources), 1) and self._held() > VECTOR_CACHE_BYTES:
            self._vectors.popitem(last=False)

    def _held(self) -> int:
        return sum(vectors.nbytes for vectors in self._vectors.values())

    def _feed(self, tree: Tree, start: int, cancel: Cancel) -> Floats:
        """Logits [len(tree.tips), vocabulary]."""
        cancel.check()
        outputs = sorted({tip - start for tip in tree.tips})
        chunk = self._chunk(tree, start, outputs)
        del self._cached[start:]
        try:
            logits = self._decoder.feed(chunk, cancel)
            if not np.isfinite(logits).all():
                raise ModelError(
                    'The model gave NaN or infinite logits. Check it with axvlm doctor.'
                )
        except CanceledError:
            raise
        except BaseException:
            self.forget()
            raise
        self._cached += tree.rows[start : tree.trunk]
        return logits[[outputs.index(tip - start) for tip in tree.tips]]

    def _chunk(self, tree: Tree, start: int, outputs: Sequence[int]) -> Chunk:
        rows = tree.rows[start:]
        embeddings = self._decoder.embed([row.token for row in rows])
        for number, row in enumerate(rows):
            if row.vector:
                source, index = row.vector
                embeddings[number] = self._vectors[source.key][index]
        memories = list(dict.fromkeys(source for row in rows for source in row.memories))
        sees_memory = [[source in row.memories for source in memories] for row in rows]
        return Chunk(
            start=start,
            embeddings=embeddings,
            positions=np.array([row.position for row in rows], dtype=np.int64).T.copy(),
            outputs=outputs,
            visible=tree.visible(start),
            memories=[self._vectors[source.key] for source in memories],
            sees_memory=np.array(sees_memory) if memories else None,
        )


def _sources(row: Row) -> tuple[Source, ...]:
    return (row.vector[0], *row.memories) if row.vector else row.memories
