"""Write a language model in the form that `OnnxDecoder` runs.

For n new tokens that bring the KV cache to `total` tokens, the graph has:

| Name | Shape | |
|---|---|---|
| `embeddings` | [1, n, (1 + deepstack) * hidden_size] | As `Decoder.embed` gives them |
| `bias` | [1, 1, n, total] | The additive attention mask |
| `cos`, `sin` | [capacity, rotary pairs] | By cache position, which need not be the position id |
| `rows` | [1, n] | The new tokens' cache positions |
| `last`, `total` | [1], [] | The last cache position, and the cache's length |
| `wanted` | [k] | The new tokens whose logits are computed |
| Output `logits` | [1, k, vocab_size] | |
| `past.N`, and output `present.N` | one axis is `capacity` | The KV cache; a pair shares a buffer |

Causal attention takes one padding token after the n, which `bias`, `last` and `total` include.
ONNX Runtime would sum in another order for a lone token, and 8-bit rounding amplifies that enough
to change a word. As it is, a token's logits do not depend on how many others share its pass.

Converted models store these names and the keys of `SETTINGS_FILE`.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value, row_blocks

GRAPH_FILE = 'decoder.onnx'
SETTINGS_FILE = 'decoder.json'
EMBEDDINGS_FILE = 'embeddings.f32'
DECODER_FORMAT = 2
"""Increase it whenever the graph's inputs change, so that converted decoders are built again."""


@dataclass(frozen=True)
class Heads:
    """`num_attention_heads`, `num_key_value_heads` and `head_dim`, in that order."""

    query: int
    key_value: int
    size: int

    @property
    def widths(self) -> list[int]:
        """The output sizes of `q_proj`, `k_proj` and `v_proj`."""
        return [self.query * self.size, self.key_value * self.size, self.key_value * self.size]


class DecoderBuilder(GraphBuilder):
    """Builds a decoder: take `embeddings` through the layers, then call `finish`.

    RoPE rotates components i and i + head_dim / 2 of each head by `inv_freq[i]` times the position
    id in channel `position_channels[i]` (by default the first). Attention is causal unless
    `bidirectional`, which leaves it to the mask.
    """

    def __init__(
        self,
        folder: Path,
        embed_tokens: Tensor,
        *,
        max_positions: int,
        inv_freq: Sequence[float],
        position_channels: Sequence[int] | None = None,
        bidirectional: bool = False,
        int8: bool = True,
        deepstack: int = 0,
    ) -> None:
        with (folder / EMBEDDINGS_FILE).open('wb') as stream:
            for block in row_blocks(embed_tokens):
                stream.write(np.ascontiguousarray(block, np.float32).data)
        settings = {
            'width': embed_tokens.shape[1],
            'context': max_positions,
            'frequencies': [float(frequency) for frequency in inv_freq],
            'channels': list(position_channels or [0] * len(inv_freq)),
            'two_way': bidirectional,
        }
        (folder / SETTINGS_FILE).write_text(json.dumps(settings))
        super().__init__(folder / GRAPH_FILE, int8=int8)
        blocks = 1 + deepstack
        inputs = [self.input('embeddings', np.float32, 1, 'n', blocks * embed_tokens.shape[1])]
        if deepstack:
            inputs = self.ops('Split', blocks, *inputs, axis=-1, num_outputs=blocks)
        self.embeddings = inputs[0]
        self.deepstack_features = inputs[1:]
        """What to add to the output of each of the first layers."""
        self._attention_bias = self.input('bias', np.float32, 1, 1, 'n', 'total')
        cos, sin = (self.input(n, np.float32, 'capacity', len(inv_freq)) for n in ('cos', 'sin'))
        self._cos_sin = cos, sin
        self._bidirectional = bidirectional
        self._num_caches = 0

    def attend(self, qkv: Value, heads: Heads) -> Value:
        """Self-attention with RoPE and a KV cache of its own.

        `qkv` [1, n, ...] is all queries, then all keys, then all values.
        """
        if self._bidirectional:
            return self._bidirectional_attention(qkv, heads)
        return self._causal_attention(qkv, heads)

    def select_outputs(self, hidden_states: Value) -> Value:
        """The hidden states of only those tokens whose logits are requested."""
        return self.op('Gather', hidden_states, self.input('wanted', np.int64, 'k'), axis=1)

    def finish(self, logits: Value) -> None:
        """Make the logits of the selected tokens the graph's output."""
        self.output('logits', logits)

    def _causal_attention(self, qkv: Value, heads: Heads) -> Value:
        pasts = [self._add_cache_input(1, heads.key_value, 'capacity', heads.size) for _ in 'kv']
        lengths = self.input('last', np.int32, 1), self.input('total', np.int32)
        padded = self.op('Pad', qkv, [0, 0, 0, 0, 1, 0])
        attn_output, *presents = self.ops(
            'ms.GroupQueryAttention',
            3,
            *(padded, None, None, *pasts, *lengths, *self._cos_sin, None, self._attention_bias),
            num_heads=heads.query,
            kv_num_heads=heads.key_value,
            do_rotary=1,
        )
        for past, present in zip(pasts, presents, strict=True):
            self.output(present_name(past), present)
        return self.op('Slice', attn_output, [0], [-1], [1])

    def _bidirectional_attention(self, qkv: Value, heads: Heads) -> Value:
        """Attention from basic operators, because GroupQueryAttention is always causal."""
        query, key, value = self.ops('Split', 3, qkv, heads.widths, axis=-1)
        cache_position = self.input('rows', np.int64, 1, 'n')
        query = rotary.apply(self, query, *self._cos_sin, heads.query, cache_position)
        key = rotary.apply(self, key, *self._cos_sin, heads.key_value, cache_position)
        keys = self._update_cache(key, cache_position, heads)
        values = self._update_cache(value, cache_position, heads)
        grouped = [-1, heads.key_value, heads.query // heads.key_value, heads.size]
        queries = self.op('Transpose', self.op('Reshape', query, grouped), perm=[1, 2, 0, 3])
        scores = self.op('ms.FusedMatMul', queries, keys, transB=1, alpha=heads.size**-0.5)
        probs = self.op('Softmax', self.op('Add', scores, self._attention_bias), axis=-1)
        attn_output = self.op('Transpose', self.op('MatMul', probs, values), perm=[2, 0, 1, 3])
        return self.op('Reshape', attn_output, [1, -1, heads.query * heads.size])

    def _update_cache(self, new: Value, cache_position: Value, heads: Heads) -> Value:
        """Add a cache, write `new` into it, and return it as [heads, 1, total, head_dim]."""
        shape = [heads.key_value, 1, heads.size]
        past = self._add_cache_input('capacity', *shape)
        indices = self.op('Transpose', cache_position)
        update = self.op('Reshape', new, [-1, *shape])
        present = self.op('ScatterND', past, indices, update)
        self.output(present_name(past), present)
        total = self.op('Shape', self._attention_bias, start=3)
        filled = self.op('Slice', present, [0], total)
        return self.op('Transpose', filled, perm=[1, 2, 0, 3])

    def _add_cache_input(self, *shape: int | str) -> Value:
        self._num_caches += 1
        return self.input(f'past.{self._num_caches - 1}', np.float32, *shape)


def present_name(past: str) -> str:
    """The output that shares a buffer with the input `past`."""
    return past.replace('past', 'present')
