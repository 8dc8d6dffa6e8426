"""Mllama's language model: a Llama in which some layers have gated cross-attention to pictures.

A picture's `Memory` is the keys and values of all those layers, computed once with the picture:
[cross-attention layers, 2, key-value heads, image tokens, head_dim].
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder_graph import DecoderBuilder
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import dense, rms_norm
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.engine import Bools, Floats
from axvlm_ros.families.mllama.vision_encoder import tanh_gate

_EXTRA_EMBEDDINGS = 8  # <|image|> is among them: it is embedded, but has no logit.
_MASKED = np.float32(-1e30)


@dataclass(frozen=True)
class LanguageModel(Llama):
    cross_attention_layers: Sequence[int] = ()

    @classmethod
    def from_text_config(cls, config: Config) -> LanguageModel:
        config = config.with_defaults(rope_theta=500000.0)
        config.require_indices('cross_attention_layers', config['num_hidden_layers'])
        layers = tuple(config['cross_attention_layers'])
        return cls.from_config(
            config, cross_attention_layers=layers, extra_embeddings=_EXTRA_EMBEDDINGS
        )

    def cross_attention_kv(
        self, graph: GraphBuilder, image_states: Value, text_model: Checkpoint
    ) -> Value:
        """The keys and values for a picture's projected features [1, tokens, hidden_size]."""
        heads, parts = self.heads, []
        for index in self.cross_attention_layers:
            weights = text_model / f'layers.{index}.cross_attn'
            key, value = (
                self._project_heads(graph, image_states, weights / name, 1, heads.key_value)
                for name in ('k_proj', 'v_proj')
            )
            parts += [rms_norm(graph, key, weights / 'k_norm', heads.size, self.eps), value]
        shape = [len(self.cross_attention_layers), 2, heads.key_value, -1, heads.size]
        return graph.op('Reshape', graph.op('Concat', *parts, axis=0), shape)

    def layer(self, graph: DecoderBuilder, rows: Value, weights: Checkpoint, index: int) -> Value:
        if index not in self.cross_attention_layers:
            return super().layer(graph, rows, weights, index)

        def gated_residual(residual: Value, x: Value, gate: str) -> Value:
            has_image = graph.input('seeing', np.float32, 'n', 1)
            factor = graph.op('Mul', has_image, tanh_gate(weights, f'cross_attn_{gate}_gate'))
            return graph.op('Add', residual, graph.op('Mul', x, factor))

        normed = self.norm(graph, rows, weights / 'input_layernorm')
        rows = gated_residual(
            rows, self._cross_attention(graph, normed, weights / 'cross_attn', index), 'attn'
        )
        normed = self.norm(graph, rows, weights / 'post_attention_layernorm')
        return gated_residual(rows, self.feed_forward(graph, normed, weights / 'mlp', index), 'mlp')

    def _cross_attention(
        self, graph: GraphBuilder, x: Value, weights: Checkpoint, index: int
    ) -> Value:
        heads, group = self.heads, self.heads.query // self.heads.key_value
        keys, values = (
            graph.input(f'{kind}.{index}', np.float32, heads.key_value, 1, 'seen', heads.size)
            for kind in ('keys', 'values')
        )
        queries = self._project_heads(graph, x, weights / 'q_proj', heads.key_value, group)
        queries = rms_norm(graph, queries, weights / 'q_norm', heads.size, self.eps)
        scores = graph.op('ms.FusedMatMul', queries, keys, transB=1, alpha=heads.size**-0.5)
        scores = graph.op('Add', scores, graph.input('memory_bias', np.float32, 'n', 'seen'))
        attn_output = graph.op('MatMul', graph.op('Softmax', scores, axis=-1), values)
        attn_output = graph.op('Transpose', attn_output, perm=[2, 0, 1, 3])
        attn_output = graph.op('Reshape', attn_output, [1, -1, heads.widths[0]])
        return dense(
            graph, attn_output, weights / 'o_proj', heads.widths[0], self.width, bias=False
        )

    def _project_heads(
        self, graph: GraphBuilder, x: Value, weights: Checkpoint, groups: int, heads_per_group: int
    ) -> Value:
        """A projection, as [groups, heads_per_group, tokens, head_dim]."""
        size = self.heads.size
        projected = dense(
            graph, x, weights, self.width, groups * heads_per_group * size, bias=False
        )
        projected = graph.op('Reshape', projected, [-1, groups, heads_per_group, size])
        return graph.op('Transpose', projected, perm=[1, 2, 0, 3])


class CrossAttentionCache:
    """The decoder's `CrossAttentionInputs`. It concatenates pictures once, not for each token."""

    def __init__(self, language: LanguageModel) -> None:
        self._layers = language.cross_attention_layers
        heads = language.heads
        # Attention needs a key even when there is no picture; the input `seeing` zeroes the result.
        self._dummy = np.zeros((len(self._layers), 2, heads.key_value, 1, heads.size), np.float32)
        self._memories: Sequence[Floats] = ()
        self._concatenated = self._dummy

    def __call__(self, memories: Sequence[Floats], mask: Bools) -> dict[str, Floats]:
        if not memories:
            memories, mask = [self._dummy], np.zeros((len(mask), 1), bool)
        if list(map(id, memories)) != list(map(id, self._memories)):
            self._concatenated = (
                memories[0] if len(memories) == 1 else np.concatenate(memories, axis=3)
            )
            self._memories = memories
        key_mask = mask.repeat([memory.shape[3] for memory in memories], axis=1)
        inputs: dict[str, Floats] = {
            'memory_bias': np.where(key_mask, np.float32(0), _MASKED),
            'seeing': np.asarray(key_mask.any(axis=1, keepdims=True), np.float32),
        }
        for index, (keys, values) in zip(self._layers, self._concatenated, strict=True):
            inputs |= {f'keys.{index}': keys[:, None], f'values.{index}': values[:, None]}
        return inputs
