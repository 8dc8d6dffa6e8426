"""Mllama's language model: a Llama in which some layers attend to the pictures instead.

A picture's memory is the keys and values of all those layers, computed once with the picture:
[cross layers, 2, key-value heads, the picture's rows, head size].
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder_graph import DecoderGraph
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import dense, rms_norm
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.engine import Bools, Floats
from axvlm_ros.errors import ModelError
from axvlm_ros.families.mllama.tower import tanh_gate

_EXTRA_EMBEDDINGS = 8  # <|image|> is among them: it is read, but never written.
_HIDDEN = np.float32(-1e30)


@dataclass(frozen=True)
class Language(Llama):
    cross_layers: Sequence[int] = ()

    @classmethod
    def read(cls, config: Mapping[str, Any]) -> Language:
        layers = tuple(config['cross_attention_layers'])
        plain = cls.from_config(config, cross_layers=layers, extra_embeddings=_EXTRA_EMBEDDINGS)
        rope = config.get('rope_scaling') or config.get('rope_parameters') or {}
        return replace(plain, frequencies=_scaled(plain.frequencies, rope))

    def memory(self, graph: Graph, picture: Value, body: Checkpoint) -> Value:
        """The memory of a picture's projected rows [1, rows, width]."""
        heads, parts = self.heads, []
        for index in self.cross_layers:
            weights = body / f'layers.{index}.cross_attn'
            key, value = (
                self._by_head(graph, picture, weights / name, 1, heads.key_value)
                for name in ('k_proj', 'v_proj')
            )
            parts += [rms_norm(graph, key, weights / 'k_norm', heads.size, self.eps), value]
        shape = [len(self.cross_layers), 2, heads.key_value, -1, heads.size]
        return graph.op('Reshape', graph.op('Concat', *parts, axis=0), shape)

    def layer(self, graph: DecoderGraph, rows: Value, weights: Checkpoint, index: int) -> Value:
        if index not in self.cross_layers:
            return super().layer(graph, rows, weights, index)

        def added(rows: Value, branch: Value, gate: str) -> Value:
            seeing = graph.input('seeing', np.float32, 'n', 1)
            factor = graph.op('Mul', seeing, tanh_gate(weights, f'cross_attn_{gate}_gate'))
            return graph.op('Add', rows, graph.op('Mul', branch, factor))

        normed = self.norm(graph, rows, weights / 'input_layernorm')
        rows = added(rows, self._recalled(graph, normed, weights / 'cross_attn', index), 'attn')
        normed = self.norm(graph, rows, weights / 'post_attention_layernorm')
        return added(rows, self.feed_forward(graph, normed, weights / 'mlp', index), 'mlp')

    def _recalled(self, graph: Graph, rows: Value, weights: Checkpoint, index: int) -> Value:
        heads, group = self.heads, self.heads.query // self.heads.key_value
        keys, values = (
            graph.input(f'{kind}.{index}', np.float32, heads.key_value, 1, 'seen', heads.size)
            for kind in ('keys', 'values')
        )
        queries = self._by_head(graph, rows, weights / 'q_proj', heads.key_value, group)
        queries = rms_norm(graph, queries, weights / 'q_norm', heads.size, self.eps)
        scores = graph.op('ms.FusedMatMul', queries, keys, transB=1, alpha=heads.size**-0.5)
        scores = graph.op('Add', scores, graph.input('memory_bias', np.float32, 'n', 'seen'))
        mixed = graph.op('MatMul', graph.op('Softmax', scores, axis=-1), values)
        mixed = graph.op('Transpose', mixed, perm=[2, 0, 1, 3])
        mixed = graph.op('Reshape', mixed, [1, -1, heads.widths[0]])
        return dense(graph, mixed, weights / 'o_proj', heads.widths[0], self.width, bias=False)

    def _by_head(
        self, graph: Graph, rows: Value, weights: Checkpoint, groups: int, each: int
    ) -> Value:
        """A projection, as [groups, each, rows, head size]."""
        size = self.heads.size
        projected = dense(graph, rows, weights, self.width, groups * each * size, bias=False)
        projected = graph.op('Reshape', projected, [-1, groups, each, size])
        return graph.op('Transpose', projected, perm=[1, 2, 0, 3])


class Recall:
    """The `MemoryFeeds` of a `Language`. Pictures are joined once, and not for every token."""

    def __init__(self, language: Language) -> None:
        self._layers = language.cross_layers
        heads = language.heads
        # Attention needs a key even when there is no picture; `seeing` discards the result.
        self._blank = np.zeros((len(self._layers), 2, heads.key_value, 1, heads.size), np.float32)
        self._parts: Sequence[Floats] = ()
        self._joined = self._blank

    def __call__(self, memories: Sequence[Floats], sees: Bools) -> dict[str, Floats]:
        if not memories:
            memories, sees = [self._blank], np.zeros((len(sees), 1), bool)
        if list(map(id, memories)) != list(map(id, self._parts)):
            self._joined = memories[0] if len(memories) == 1 else np.concatenate(memories, axis=3)
            self._parts = memories
        visible = sees.repeat([memory.shape[3] for memory in memories], axis=1)
        feeds: dict[str, Floats] = {
            'memory_bias': np.where(visible, np.float32(0), _HIDDEN),
            'seeing': np.asarray(visible.any(axis=1, keepdims=True), np.float32),
        }
        for index, (keys, values) in zip(self._layers, self._joined, strict=True):
            feeds |= {f'keys.{index}': keys[:, None], f'values.{index}': values[:, None]}
        return feeds


def _scaled(frequencies: Sequence[float], rope: Mapping[str, Any]) -> Sequence[float]:
    """Llama 3 slows the frequencies that turn only a few times in its original context."""
    kind = rope.get('rope_type', rope.get('type', 'default'))
    if kind == 'default':
        return frequencies
    if kind != 'llama3':
        raise ModelError(
            f"config.json has the rope_type {kind!r}, but Mllama runs with 'llama3'. "
            'Use the config that came with the weights.'
        )
    turns = np.multiply(frequencies, rope['original_max_position_embeddings'] / (2 * np.pi))
    bounds = rope['low_freq_factor'], rope['high_freq_factor']
    return list(np.interp(turns, bounds, (1 / rope['factor'], 1)) * frequencies)
