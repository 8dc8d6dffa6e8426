"""Mllama's vision tower, which reads all its tile slots as one sequence.

The model pads each tile to a multiple of eight rows and keeps its unused slots. Real rows see all
that padding, so it cannot be skipped; padding sees only real rows. With the real rows first, that
is two attentions without a mask, and no matrix of 6,432 x 6,432 scores a head.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.clip import patches
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import attention, dense, layer_norm, linear, stacked
from axvlm_ros.families.mllama.tiles import Tiling

_OUTER_EPS = 1e-5  # The two norms outside the layers ignore norm_eps.


@dataclass(frozen=True)
class Tower:
    width: int
    local_layers: int
    global_layers: int
    heads: int
    mlp: int
    patch: int
    eps: float
    taps: Sequence[int]
    """The local layers whose inputs join the output."""
    tiling: Tiling

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Tower:
        return cls(
            width=config['hidden_size'],
            local_layers=config['num_hidden_layers'],
            global_layers=config['num_global_layers'],
            heads=config['attention_heads'],
            mlp=config['intermediate_size'],
            patch=config['patch_size'],
            eps=config['norm_eps'],
            taps=config['intermediate_layers_indices'],
            tiling=Tiling(config['image_size'], config['max_num_tiles']),
        )

    @property
    def output_width(self) -> int:
        return self.width * (1 + len(self.taps))

    @property
    def _tile_rows(self) -> int:
        return (self.tiling.side // self.patch) ** 2 + 1

    def build(self, graph: Graph, tiles: Value, grid: Value, weights: Checkpoint) -> Value:
        """uint8 tiles and their `aspect_ratio_id` [1] to [1, the tiles' rows, output_width]."""
        slots, padding = self.tiling.slots, -self._tile_rows % 8
        used = graph.op('Shape', tiles, end=1)
        real = graph.op('Mul', used, [self._tile_rows])
        rows = self._embedded(graph, tiles, used, grid, weights)
        states = [graph.op('Pad', rows, [0, slots * padding], None, [1])]
        for index in range(self.local_layers):
            layer = weights / f'transformer.layers.{index}'
            states.append(self._layer(graph, states[-1], real, layer, gated=False))

        rows = layer_norm(graph, states[-1], weights / 'layernorm_post', self.width, _OUTER_EPS)
        by_slot = self._by_slot(graph, grid, weights / 'post_tile_positional_embedding')
        slot_of_row = np.concatenate(
            [np.arange(slots).repeat(n) for n in (self._tile_rows, padding)]
        )
        rows = graph.op('Add', rows, graph.op('Gather', by_slot, slot_of_row))
        for index in range(self.global_layers):
            layer = weights / f'global_transformer.layers.{index}'
            rows = self._layer(graph, rows, real, layer, gated=True)

        taps = [graph.op('Unsqueeze', states[index], [-1]) for index in self.taps]
        interleaved = graph.op('Reshape', graph.op('Concat', *taps, axis=-1), [0, 0, -1])
        return graph.op('Slice', graph.op('Concat', rows, interleaved, axis=-1), [0], real, [1])

    def _embedded(
        self, graph: Graph, tiles: Value, used: Value, grid: Value, weights: Checkpoint
    ) -> Value:
        """[1, slots * tile rows, width]. An unused slot has zero pixels, and so zero patches."""
        slots, width = self.tiling.slots, self.width
        kernel = weights.tensor('patch_embedding.weight', width, 3, self.patch, self.patch)
        unused = graph.op('Concat', [0], graph.op('Sub', [slots], used), axis=0)
        rows = graph.op('Pad', patches(graph, tiles, kernel), unused, None, [0])
        by_slot = self._by_slot(graph, grid, weights / 'pre_tile_positional_embedding')
        rows = graph.op('Add', rows, graph.op('Unsqueeze', by_slot, [1]))
        classes = np.tile(weights.floats('class_embedding', width), (slots, 1, 1))
        rows = graph.op('Concat', classes, rows, axis=1)

        positions = weights / 'gated_positional_embedding'
        gate = tanh_gate(positions, 'gate')
        shared = positions.floats('embedding', self._tile_rows, width)
        own = self._for_grid(graph, grid, positions / 'tile_embedding', self._tile_rows, width)
        rows = graph.op(
            'Add', rows, graph.op('Add', graph.op('Mul', own, gate), (1 - gate) * shared)
        )
        rows = layer_norm(graph, rows, weights / 'layernorm_pre', width, _OUTER_EPS)
        return graph.op('Reshape', rows, [1, -1, width])

    def _by_slot(self, graph: Graph, grid: Value, weights: Checkpoint) -> Value:
        """One gated vector a slot, [slots, width]."""
        vectors = self._for_grid(graph, grid, weights / 'embedding', self.width)
        return graph.op('Mul', vectors, tanh_gate(weights, 'gate'))

    def _for_grid(self, graph: Graph, grid: Value, weights: Checkpoint, *shape: int) -> Value:
        """The grid's entry in a table, as [slots, *shape]."""
        shape = (self.tiling.slots, *shape)
        table = weights.tensor('weight', len(self.tiling.grids) + 1, int(np.prod(shape)))
        return graph.op('Reshape', graph.op('Gather', table, grid), shape)

    def _layer(
        self, graph: Graph, rows: Value, real: Value, weights: Checkpoint, *, gated: bool
    ) -> Value:
        def added(rows: Value, branch: Value, gate: str) -> Value:
            branch = graph.op('Mul', branch, tanh_gate(weights, gate)) if gated else branch
            return graph.op('Add', rows, branch)

        normed = layer_norm(graph, rows, weights / 'input_layernorm', self.width, self.eps)
        rows = added(rows, self._attention(graph, normed, real, weights / 'self_attn'), 'gate_attn')
        normed = layer_norm(graph, rows, weights / 'post_attention_layernorm', self.width, self.eps)
        hidden = graph.op('Gelu', dense(graph, normed, weights / 'mlp.fc1', self.width, self.mlp))
        return added(
            rows, dense(graph, hidden, weights / 'mlp.fc2', self.mlp, self.width), 'gate_ffn'
        )

    def _attention(self, graph: Graph, rows: Value, real: Value, weights: Checkpoint) -> Value:
        outputs = dict.fromkeys(('q_proj', 'k_proj', 'v_proj'), self.width)
        fused = linear(graph, rows, *stacked(weights, outputs, self.width, bias=False))
        query, key, value = qkv = graph.ops('Split', 3, fused, axis=-1, num_outputs=3)
        real_query, real_key, real_value = (graph.op('Slice', x, [0], real, [1]) for x in qkv)
        padding_query = graph.op('Slice', query, real, [np.iinfo(np.int64).max], [1])
        attended = graph.op(
            'Concat',
            attention(graph, real_query, key, value, self.heads),
            attention(graph, padding_query, real_key, real_value, self.heads),
            axis=1,
        )
        return dense(graph, attended, weights / 'o_proj', self.width, self.width, bias=False)


def tanh_gate(weights: Checkpoint, name: str) -> float:
    """The factor that a learned gate stands for."""
    return float(np.tanh(weights.floats(name, 1)[0]))
