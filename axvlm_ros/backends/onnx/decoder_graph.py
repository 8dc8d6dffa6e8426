"""Write a language model in the form that `OnnxDecoder` runs.

For n new rows that bring the cache to `total` rows, the graph has:

| Name | Shape | |
|---|---|---|
| `embeddings` | [1, n, width] | |
| `bias` | [1, 1, n, total] | Added to the attention scores |
| `cos`, `sin` | [capacity, rotary pairs] | By cache row, so that positions are free to differ |
| `rows`, `last`, `total` | [1, n], [1], [] | The new rows' numbers, the last of them, the count |
| `wanted`, and output `logits` | [k], [1, k, vocabulary] | |
| `past.N`, and output `present.N` | one axis is `capacity` | Each pair is bound to one buffer |
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.graph import Graph, Value, row_blocks

GRAPH_FILE = 'decoder.onnx'
SETTINGS_FILE = 'decoder.json'
EMBEDDINGS_FILE = 'embeddings.f32'


@dataclass(frozen=True)
class Heads:
    """How many query heads and key-value heads an attention has, and the size of each."""

    query: int
    key_value: int
    size: int

    @property
    def widths(self) -> list[int]:
        """Of all queries, all keys and all values."""
        return [self.query * self.size, self.key_value * self.size, self.key_value * self.size]


def rotary_frequencies(theta: float, size: int) -> list[float]:
    """The plain frequencies for `size` rotated components."""
    return [theta ** (-index / size) for index in range(0, size, 2)]


class DecoderGraph(Graph):
    """A decoder in the making: take `embeddings` through the layers, then call `finish`.

    In each head, components i and i + size / 2 turn by `frequencies[i]` times the position in
    channel `channels[i]` (by default the first). Without `two_way`, a row never sees a later one.
    """

    def __init__(
        self,
        folder: Path,
        table: Tensor,
        *,
        context: int,
        frequencies: Sequence[float],
        channels: Sequence[int] | None = None,
        two_way: bool = False,
        int8: bool = True,
    ) -> None:
        with (folder / EMBEDDINGS_FILE).open('wb') as stream:
            for block in row_blocks(table):
                stream.write(np.ascontiguousarray(block, np.float32).data)
        settings = {
            'width': table.shape[1],
            'context': context,
            'frequencies': [float(frequency) for frequency in frequencies],
            'channels': list(channels or [0] * len(frequencies)),
            'two_way': two_way,
        }
        (folder / SETTINGS_FILE).write_text(json.dumps(settings))
        super().__init__(folder / GRAPH_FILE, int8=int8)
        self.embeddings = self.input('embeddings', np.float32, 1, 'n', table.shape[1])
        self._bias = self.input('bias', np.float32, 1, 1, 'n', 'total')
        self._rotary = [
            self.input(name, np.float32, 'capacity', len(frequencies)) for name in ('cos', 'sin')
        ]
        self._two_way = two_way
        self._caches = 0

    def attend(self, qkv: Value, heads: Heads) -> Value:
        """Self-attention with rotary positions and a cache of its own.

        `qkv` [1, n, ...] is all queries, then all keys, then all values.
        """
        return self._masked(qkv, heads) if self._two_way else self._causal(qkv, heads)

    def wanted(self, rows: Value) -> Value:
        """Only those rows whose logits are asked for."""
        return self.op('Gather', rows, self.input('wanted', np.int64, 'k'), axis=1)

    def finish(self, logits: Value) -> None:
        """Name the logits of the `wanted` rows."""
        self.output('logits', logits)

    def _causal(self, qkv: Value, heads: Heads) -> Value:
        pasts = [self._past(1, heads.key_value, 'capacity', heads.size) for _ in 'kv']
        lengths = self.input('last', np.int32, 1), self.input('total', np.int32)
        attended, *presents = self.ops(
            'ms.GroupQueryAttention',
            3,
            *(qkv, None, None, *pasts, *lengths, *self._rotary, None, self._bias),
            num_heads=heads.query,
            kv_num_heads=heads.key_value,
            do_rotary=1,
        )
        for past, present in zip(pasts, presents, strict=True):
            self.output(present_name(past), present)
        return attended

    def _masked(self, qkv: Value, heads: Heads) -> Value:
        """Attention from plain operators, in which `bias` alone says who sees whom."""
        query, key, value = self.ops('Split', 3, qkv, heads.widths, axis=-1)
        rows = self.input('rows', np.int64, 1, 'n')
        query = self._rotated(query, rows, heads.query)
        keys = self._appended(self._rotated(key, rows, heads.key_value), rows, heads)
        values = self._appended(value, rows, heads)
        grouped = [-1, heads.key_value, heads.query // heads.key_value, heads.size]
        queries = self.op('Transpose', self.op('Reshape', query, grouped), perm=[1, 2, 0, 3])
        scores = self.op('ms.FusedMatMul', queries, keys, transB=1, alpha=heads.size**-0.5)
        shares = self.op('Softmax', self.op('Add', scores, self._bias), axis=-1)
        mixed = self.op('Transpose', self.op('MatMul', shares, values), perm=[2, 0, 1, 3])
        return self.op('Reshape', mixed, [1, -1, heads.query * heads.size])

    def _rotated(self, value: Value, rows: Value, count: int) -> Value:
        return self.op('ms.RotaryEmbedding', value, rows, *self._rotary, num_heads=count)

    def _appended(self, new: Value, rows: Value, heads: Heads) -> Value:
        """Write `new` into a fresh cache, and give all its rows as [heads, 1, total, size]."""
        shape = [heads.key_value, 1, heads.size]
        past = self._past('capacity', *shape)
        places, update = self.op('Transpose', rows), self.op('Reshape', new, [-1, *shape])
        present = self.op('ScatterND', past, places, update)
        self.output(present_name(past), present)
        total = self.op('Shape', self._bias, start=3)
        filled = self.op('Slice', present, [0], total)
        return self.op('Transpose', filled, perm=[1, 2, 0, 3])

    def _past(self, *shape: int | str) -> Value:
        self._caches += 1
        return self.input(f'past.{self._caches - 1}', np.float32, *shape)


def present_name(past: str) -> str:
    """The output that shares a buffer with the input `past`."""
    return past.replace('past', 'present')
