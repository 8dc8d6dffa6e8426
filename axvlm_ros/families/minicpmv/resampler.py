"""The resampler: learned queries that gather a view's patches into a fixed number of vectors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import attention, dense, layer_norm, linear
from axvlm_ros.engine import Floats

_HEAD_SIZE = 128
_EPS = 1e-6


@dataclass(frozen=True)
class Resampler:
    """`inputs` is the tower's width, and `width` the language model's."""

    inputs: int
    width: int
    queries: int

    def build(self, graph: Graph, features: Value, places: Value, weights: Checkpoint) -> Value:
        """Features [1, patches, inputs] and their `places` to [1, queries, width]."""
        width = self.width
        values = dense(graph, features, weights / 'kv_proj', self.inputs, width, bias=False)
        values = layer_norm(graph, values, weights / 'ln_kv', width, _EPS)
        queries = graph.constant(weights.tensor('query', self.queries, width)[None])
        queries = layer_norm(graph, queries, weights / 'ln_q', width, _EPS)
        keys = graph.op('Add', values, places)
        matrices = np.split(weights.tensor('attn.in_proj_weight', 3 * width, width), 3)
        biases = np.split(weights.tensor('attn.in_proj_bias', 3 * width), 3)
        query, key, value = (
            linear(graph, *layer)
            for layer in zip((queries, keys, values), matrices, biases, strict=True)
        )
        rows = attention(graph, query, key, value, width // _HEAD_SIZE)
        rows = dense(graph, rows, weights / 'attn.out_proj', width, width)
        rows = layer_norm(graph, rows, weights / 'ln_post', width, _EPS)
        return linear(graph, rows, weights.tensor('proj', width, width).T)

    def places(self, rows: int, cols: int) -> Floats:
        """[rows * cols, width]: waves of each patch's column, then waves of its row."""
        count = self.width // 4
        angles = np.arange(max(rows, cols))[:, None] * 10000 ** (-np.arange(count) / count)
        waves = np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
        return np.hstack([np.tile(waves[:cols], (rows, 1)), np.repeat(waves[:rows], cols, axis=0)])
