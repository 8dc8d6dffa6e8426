"""The layers of SwissArmyTransformer (SAT), the library that all three networks come from."""

from __future__ import annotations

from dataclasses import dataclass

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import attention, dense, layer_norm, self_attention


@dataclass(frozen=True)
class SatTransformer:
    """A SAT transformer's hyperparameters, and the blocks that its layers are made of."""

    hidden_size: int
    num_layers: int
    num_attention_heads: int
    inner_hidden_size: int
    layernorm_epsilon: float

    @classmethod
    def from_config(cls, config: Config) -> SatTransformer:
        config.require_multiple('hidden_size', 'num_attention_heads')
        rotary.require_unscaled(config)
        return cls(
            hidden_size=config['hidden_size'],
            num_layers=config['num_layers'],
            num_attention_heads=config['num_attention_heads'],
            inner_hidden_size=config.get('inner_hidden_size') or 4 * config['hidden_size'],
            layernorm_epsilon=config.get('layernorm_epsilon', 1e-5),
        )

    def norm(self, graph: GraphBuilder, x: Value, weights: Checkpoint) -> Value:
        return layer_norm(graph, x, weights, self.hidden_size, self.layernorm_epsilon)

    def attention(self, graph: GraphBuilder, x: Value, layer: Checkpoint) -> Value:
        qkv = dense(
            graph, x, layer / 'attention.query_key_value', self.hidden_size, 3 * self.hidden_size
        )
        return self.output_projection(
            graph, self_attention(graph, qkv, self.num_attention_heads), layer / 'attention'
        )

    def cross_attention(
        self,
        graph: GraphBuilder,
        x: Value,
        layer: Checkpoint,
        encoder_states: Value,
        encoder_hidden_size: int,
    ) -> Value:
        weights = layer / 'cross_attention'
        query = dense(graph, x, weights / 'query', self.hidden_size, self.hidden_size)
        key_value = dense(
            graph, encoder_states, weights / 'key_value', encoder_hidden_size, 2 * self.hidden_size
        )
        key, value = graph.ops('Split', 2, key_value, axis=-1, num_outputs=2)
        return self.output_projection(
            graph, attention(graph, query, key, value, self.num_attention_heads), weights
        )

    def output_projection(
        self, graph: GraphBuilder, attn_output: Value, weights: Checkpoint
    ) -> Value:
        return dense(graph, attn_output, weights / 'dense', self.hidden_size, self.hidden_size)

    def mlp(
        self, graph: GraphBuilder, x: Value, layer: Checkpoint, activation: str = 'Gelu'
    ) -> Value:
        x = dense(graph, x, layer / 'mlp.dense_h_to_4h', self.hidden_size, self.inner_hidden_size)
        x = graph.op(activation, x)
        return dense(
            graph, x, layer / 'mlp.dense_4h_to_h', self.inner_hidden_size, self.hidden_size
        )
