"""Mllama's vision encoder, which takes all `max_num_tiles` tiles as one sequence.

The model pads each tile to a multiple of eight tokens, and keeps its unused tiles. Valid tokens
attend to all that padding, so it cannot be skipped; padding attends only to valid tokens. With the
valid tokens first, that is two attentions without a mask, and no 6,432 x 6,432 scores a head.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.clip import patch_embeddings
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import attention, dense, fuse_linears, layer_norm, linear
from axvlm_ros.families.mllama.processing import ImageProcessor

_OUTER_EPS = 1e-5  # The two norms outside the layers ignore norm_eps.


@dataclass(frozen=True)
class VisionEncoder:
    """The fields have the names of transformers' `MllamaVisionConfig`."""

    hidden_size: int
    num_hidden_layers: int
    num_global_layers: int
    attention_heads: int
    intermediate_size: int
    patch_size: int
    norm_eps: float
    intermediate_layers_indices: Sequence[int]
    """The local layers whose inputs are concatenated to the output."""
    processor: ImageProcessor

    @classmethod
    def from_config(cls, config: Config) -> VisionEncoder:
        config.require(hidden_act='gelu')
        config.require_multiple('hidden_size', 'attention_heads')
        config.require_indices('intermediate_layers_indices', config['num_hidden_layers'] + 1)
        rotary.require_unscaled(config)
        return cls(
            hidden_size=config['hidden_size'],
            num_hidden_layers=config['num_hidden_layers'],
            num_global_layers=config['num_global_layers'],
            attention_heads=config['attention_heads'],
            intermediate_size=config['intermediate_size'],
            patch_size=config['patch_size'],
            norm_eps=config['norm_eps'],
            intermediate_layers_indices=config['intermediate_layers_indices'],
            processor=ImageProcessor(config['image_size'], config['max_num_tiles']),
        )

    @property
    def output_dim(self) -> int:
        return self.hidden_size * (1 + len(self.intermediate_layers_indices))

    @property
    def _num_patches(self) -> int:
        """Of one tile, the class token included."""
        return (self.processor.tile_size // self.patch_size) ** 2 + 1

    def build(
        self, graph: GraphBuilder, tiles: Value, aspect_ratio_id: Value, weights: Checkpoint
    ) -> Value:
        """uint8 tiles and their `aspect_ratio_id` [1] to [1, the tiles' tokens, output_dim]."""
        max_num_tiles, padding = self.processor.max_num_tiles, -self._num_patches % 8
        num_tiles = graph.op('Shape', tiles, end=1)
        valid_len = graph.op('Mul', num_tiles, [self._num_patches])
        x = self._embed(graph, tiles, num_tiles, aspect_ratio_id, weights)
        hidden_states = [graph.op('Pad', x, [0, max_num_tiles * padding], None, [1])]
        for index in range(self.num_hidden_layers):
            layer = weights / f'transformer.layers.{index}'
            hidden_states.append(
                self._layer(graph, hidden_states[-1], valid_len, layer, gated=False)
            )

        x = layer_norm(
            graph, hidden_states[-1], weights / 'layernorm_post', self.hidden_size, _OUTER_EPS
        )
        tile_embedding = self._tile_embedding(
            graph, aspect_ratio_id, weights / 'post_tile_positional_embedding'
        )
        tile_of_token = np.concatenate(
            [np.arange(max_num_tiles).repeat(n) for n in (self._num_patches, padding)]
        )
        x = graph.op('Add', x, graph.op('Gather', tile_embedding, tile_of_token))
        for index in range(self.num_global_layers):
            layer = weights / f'global_transformer.layers.{index}'
            x = self._layer(graph, x, valid_len, layer, gated=True)

        selected = [
            graph.op('Unsqueeze', hidden_states[index], [-1])
            for index in self.intermediate_layers_indices
        ]
        interleaved = graph.op('Reshape', graph.op('Concat', *selected, axis=-1), [0, 0, -1])
        return graph.op('Slice', graph.op('Concat', x, interleaved, axis=-1), [0], valid_len, [1])

    def _embed(
        self,
        graph: GraphBuilder,
        tiles: Value,
        num_tiles: Value,
        aspect_ratio_id: Value,
        weights: Checkpoint,
    ) -> Value:
        """[1, tokens of all tiles, hidden_size]. An unused tile has zero patch embeddings."""
        max_num_tiles, hidden_size = self.processor.max_num_tiles, self.hidden_size
        kernel = weights.tensor(
            'patch_embedding.weight', hidden_size, 3, self.patch_size, self.patch_size
        )
        unused = graph.op('Concat', [0], graph.op('Sub', [max_num_tiles], num_tiles), axis=0)
        x = graph.op('Pad', patch_embeddings(graph, tiles, kernel), unused, None, [0])
        tile_embedding = self._tile_embedding(
            graph, aspect_ratio_id, weights / 'pre_tile_positional_embedding'
        )
        x = graph.op('Add', x, graph.op('Unsqueeze', tile_embedding, [1]))
        class_tokens = np.tile(
            weights.floats('class_embedding', hidden_size), (max_num_tiles, 1, 1)
        )
        x = graph.op('Concat', class_tokens, x, axis=1)

        positions = weights / 'gated_positional_embedding'
        gate = tanh_gate(positions, 'gate')
        shared = positions.floats('embedding', self._num_patches, hidden_size)
        per_tile = self._lookup(
            graph, aspect_ratio_id, positions / 'tile_embedding', self._num_patches, hidden_size
        )
        x = graph.op(
            'Add', x, graph.op('Add', graph.op('Mul', per_tile, gate), (1 - gate) * shared)
        )
        x = layer_norm(graph, x, weights / 'layernorm_pre', hidden_size, _OUTER_EPS)
        return graph.op('Reshape', x, [1, -1, hidden_size])

    def _tile_embedding(
        self, graph: GraphBuilder, aspect_ratio_id: Value, weights: Checkpoint
    ) -> Value:
        """A gated embedding for each tile, [max_num_tiles, hidden_size]."""
        embedding = self._lookup(graph, aspect_ratio_id, weights / 'embedding', self.hidden_size)
        return graph.op('Mul', embedding, tanh_gate(weights, 'gate'))

    def _lookup(
        self, graph: GraphBuilder, aspect_ratio_id: Value, weights: Checkpoint, *shape: int
    ) -> Value:
        """The aspect ratio's entry in an embedding table, as [max_num_tiles, *shape]."""
        shape = (self.processor.max_num_tiles, *shape)
        table = weights.tensor(
            'weight', len(self.processor.supported_aspect_ratios) + 1, int(np.prod(shape))
        )
        return graph.op('Reshape', graph.op('Gather', table, aspect_ratio_id), shape)

    def _layer(
        self, graph: GraphBuilder, x: Value, valid_len: Value, weights: Checkpoint, *, gated: bool
    ) -> Value:
        def residual(x: Value, output: Value, gate: str) -> Value:
            output = graph.op('Mul', output, tanh_gate(weights, gate)) if gated else output
            return graph.op('Add', x, output)

        hidden_size, intermediate_size = self.hidden_size, self.intermediate_size
        y = layer_norm(graph, x, weights / 'input_layernorm', hidden_size, self.norm_eps)
        x = residual(x, self._attention(graph, y, valid_len, weights / 'self_attn'), 'gate_attn')
        y = layer_norm(graph, x, weights / 'post_attention_layernorm', hidden_size, self.norm_eps)
        y = graph.op('Gelu', dense(graph, y, weights / 'mlp.fc1', hidden_size, intermediate_size))
        y = dense(graph, y, weights / 'mlp.fc2', intermediate_size, hidden_size)
        return residual(x, y, 'gate_ffn')

    def _attention(
        self, graph: GraphBuilder, x: Value, valid_len: Value, weights: Checkpoint
    ) -> Value:
        out_features = dict.fromkeys(('q_proj', 'k_proj', 'v_proj'), self.hidden_size)
        fused = linear(graph, x, *fuse_linears(weights, out_features, self.hidden_size, bias=False))
        query, key, value = qkv = graph.ops('Split', 3, fused, axis=-1, num_outputs=3)
        valid_query, valid_key, valid_value = (
            graph.op('Slice', part, [0], valid_len, [1]) for part in qkv
        )
        padding_query = graph.op('Slice', query, valid_len, [np.iinfo(np.int64).max], [1])
        attn_output = graph.op(
            'Concat',
            attention(graph, valid_query, key, value, self.attention_heads),
            attention(graph, padding_query, valid_key, valid_value, self.attention_heads),
            axis=1,
        )
        return dense(
            graph, attn_output, weights / 'o_proj', self.hidden_size, self.hidden_size, bias=False
        )


def tanh_gate(weights: Checkpoint, name: str) -> float:
    """The tanh of a learned scalar gate."""
    return float(np.tanh(weights.floats(name, 1)[0]))
