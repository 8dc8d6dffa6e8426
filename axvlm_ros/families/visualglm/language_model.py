"""VisualGLM's language model: the first ChatGLM, with 2D rotary embeddings.

Half of each head is rotated by the token's position id, and half by its block position id.
"""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder_graph import DecoderBuilder, Heads
from axvlm_ros.backends.onnx.graph import Value
from axvlm_ros.backends.onnx.layers import linear
from axvlm_ros.engine import Ints
from axvlm_ros.families.visualglm.layers import SatTransformer

_ROPE_THETA = 10000.0


@dataclass(frozen=True)
class LanguageModel:
    sat: SatTransformer
    vocab_size: int
    max_sequence_length: int

    @classmethod
    def from_config(cls, config: Config) -> LanguageModel:
        # `pre_seq_len` is P-Tuning's learned prefix.
        config.require(
            position_encoding_2d=True, pre_seq_len=None, quantization_bit=0, rope_theta=_ROPE_THETA
        )
        config.require_multiple('hidden_size', 'num_attention_heads', 4)
        return cls(
            SatTransformer.from_config(config), config['vocab_size'], config['max_sequence_length']
        )

    @property
    def _heads(self) -> Heads:
        num_heads = self.sat.num_attention_heads
        return Heads(num_heads, num_heads, self.sat.hidden_size // num_heads)

    def write(self, folder: Path, checkpoint: Checkpoint) -> None:
        """Write the files that `OnnxDecoder` loads."""
        sat, body = self.sat, checkpoint / 'transformer'
        embeddings = body.tensor('word_embeddings.weight', self.vocab_size, sat.hidden_size)
        # transformers ties lm_head to the embeddings, and omits it when it saves safetensors.
        has_lm_head = 'lm_head.weight' in checkpoint
        lm_head = (
            checkpoint.tensor('lm_head.weight', *embeddings.shape) if has_lm_head else embeddings
        )
        inv_freq = rotary.inv_freq(_ROPE_THETA, self._heads.size // 2)
        with DecoderBuilder(
            folder,
            embeddings,
            max_positions=self.max_sequence_length,
            inv_freq=2 * inv_freq,
            position_channels=[channel for channel in (0, 1) for _ in inv_freq],
            bidirectional=True,
        ) as graph:
            x = graph.embeddings
            for index in range(sat.num_layers):
                x = self._layer(graph, x, body / f'layers.{index}')
            x = sat.norm(graph, graph.select_outputs(x), body / 'final_layernorm')
            graph.finish(linear(graph, x, lm_head))

    def _layer(self, graph: DecoderBuilder, x: Value, layer: Checkpoint) -> Value:
        """A DeepNorm layer: the residual is the normalised input, scaled by the depth."""
        sat, alpha = self.sat, (2 * self.sat.num_layers) ** 0.5
        x = sat.norm(graph, x, layer / 'input_layernorm')
        attn_output = self._attention(graph, x, layer / 'attention')
        x = graph.op('Add', graph.op('Mul', x, alpha), attn_output)
        x = sat.norm(graph, x, layer / 'post_attention_layernorm')
        mlp_output = sat.mlp(graph, x, layer, 'ms.FastGelu')
        return graph.op('Add', graph.op('Mul', x, alpha), mlp_output)

    def _attention(self, graph: DecoderBuilder, x: Value, weights: Checkpoint) -> Value:
        hidden_size, order = self.sat.hidden_size, self._qkv_order()
        matrix = weights.tensor('query_key_value.weight', 3 * hidden_size, hidden_size)
        bias = weights.tensor('query_key_value.bias', 3 * hidden_size)
        qkv = linear(graph, x, matrix[order], bias[order])
        return self.sat.output_projection(graph, graph.attend(qkv, self._heads), weights)

    def _qkv_order(self) -> Ints:
        """The permutation from `query_key_value`'s outputs to the order that `attend` takes.

        They are stored head by head, and RoPE pairs the two quarters within each half of a head.
        `attend` pairs the halves of the whole head, so queries and keys swap their middle quarters.
        """
        stored = np.arange(3 * self.sat.hidden_size).reshape(self.sat.num_attention_heads, 3, 4, -1)
        order = stored.swapaxes(0, 1).copy()
        order[:2] = order[:2, :, [0, 2, 1, 3]]
        return order.ravel()
