"""The layers of SwissArmyTransformer, the library in which all three networks were written."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import attention, dense, layer_norm, self_attention


@dataclass(frozen=True)
class Stack:
    """The sizes of a stack of layers, and the blocks that they are made of."""

    width: int
    layers: int
    heads: int
    hidden: int
    eps: float

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Stack:
        return cls(
            width=config['hidden_size'],
            layers=config['num_layers'],
            heads=config['num_attention_heads'],
            hidden=config.get('inner_hidden_size') or 4 * config['hidden_size'],
            eps=config.get('layernorm_epsilon', 1e-5),
        )

    def norm(self, graph: Graph, rows: Value, weights: Checkpoint) -> Value:
        return layer_norm(graph, rows, weights, self.width, self.eps)

    def attention(self, graph: Graph, rows: Value, layer: Checkpoint) -> Value:
        qkv = dense(graph, rows, layer / 'attention.query_key_value', self.width, 3 * self.width)
        return self.mixed(graph, self_attention(graph, qkv, self.heads), layer / 'attention')

    def cross_attention(
        self, graph: Graph, rows: Value, layer: Checkpoint, others: Value, their_width: int
    ) -> Value:
        weights = layer / 'cross_attention'
        query = dense(graph, rows, weights / 'query', self.width, self.width)
        both = dense(graph, others, weights / 'key_value', their_width, 2 * self.width)
        key, value = graph.ops('Split', 2, both, axis=-1, num_outputs=2)
        return self.mixed(graph, attention(graph, query, key, value, self.heads), weights)

    def mixed(self, graph: Graph, attended: Value, weights: Checkpoint) -> Value:
        """The projection that ends an attention."""
        return dense(graph, attended, weights / 'dense', self.width, self.width)

    def mlp(self, graph: Graph, rows: Value, layer: Checkpoint, activation: str = 'Gelu') -> Value:
        rows = dense(graph, rows, layer / 'mlp.dense_h_to_4h', self.width, self.hidden)
        rows = graph.op(activation, rows)
        return dense(graph, rows, layer / 'mlp.dense_4h_to_h', self.hidden, self.width)
