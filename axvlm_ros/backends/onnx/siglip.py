"""The SigLIP vision tower."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.graph import Graph, Operand, Value
from axvlm_ros.backends.onnx.layers import dense, layer_norm, linear, self_attention, stacked


@dataclass(frozen=True)
class SiglipNames:
    """Where a checkpoint keeps the tower's tensors; the defaults are those of transformers."""

    patches: str = 'embeddings.patch_embedding'
    positions: str = 'embeddings.position_embedding.weight'
    positions_batched: bool = False
    """Whether the position table is stored with a leading axis of one."""
    layers: str = 'encoder.layers'
    attention_norm: str = 'layer_norm1'
    qkv: tuple[str, ...] = ('self_attn.q_proj', 'self_attn.k_proj', 'self_attn.v_proj')
    """Three layers, or one that gives all queries, then all keys, then all values."""
    attention_out: str = 'self_attn.out_proj'
    mlp_norm: str = 'layer_norm2'
    mlp_in: str = 'mlp.fc1'
    mlp_out: str = 'mlp.fc2'
    final_norm: str = 'post_layernorm'


@dataclass(frozen=True)
class Siglip:
    """A tower's sizes. `side` is the number of patches along one side of its position table."""

    width: int
    layers: int
    heads: int
    mlp: int
    patch: int
    side: int
    eps: float = 1e-6
    names: SiglipNames = SiglipNames()
    exact_layers: int = 0
    """How many layers stay float32 in an 8-bit graph: the first, as the others amplify errors."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Siglip:
        """From a transformers vision config, which leaves out the sizes of the base model."""
        return cls(
            width=config.get('hidden_size', 768),
            layers=config.get('num_hidden_layers', 12),
            heads=config.get('num_attention_heads', 12),
            mlp=config.get('intermediate_size', 3072),
            patch=config['patch_size'],
            side=config['image_size'] // config['patch_size'],
            eps=config.get('layer_norm_eps', 1e-6),
        )

    def position_table(self, weights: Checkpoint) -> Tensor:
        """The learned positions [side * side, width], row by row."""
        shape = (self.side**2, self.width)
        stored = (1, *shape) if self.names.positions_batched else shape
        return weights.tensor(self.names.positions, *stored).reshape(shape)

    def build(
        self, graph: Graph, pixels: Value, weights: Checkpoint, position_ids: Operand = None
    ) -> Value:
        """Normalised pixels [batch, 3, high, wide] to features [batch, patches, width].

        `position_ids` [patches] picks each patch's row of the table; by default, its own.
        """
        table = graph.constant(self.position_table(weights))
        positions = table if position_ids is None else graph.op('Gather', table, position_ids)
        return self.encode(
            graph, graph.op('Add', self.embed(graph, pixels, weights), positions), weights
        )

    def embed(self, graph: Graph, pixels: Value, weights: Checkpoint) -> Value:
        """One vector for each whole patch, [batch, patches, width], with no position added."""
        weights = weights / self.names.patches
        kernel = weights.tensor('weight', self.width, 3, self.patch, self.patch)
        bias = weights.tensor('bias', self.width)
        grid = graph.op('Conv', pixels, kernel, bias, strides=[self.patch] * 2)
        return graph.op('Transpose', graph.op('Reshape', grid, [0, 0, -1]), perm=[0, 2, 1])

    def encode(self, graph: Graph, rows: Value, weights: Checkpoint) -> Value:
        """All the layers and the last norm."""
        for index in range(self.layers):
            layer = weights / f'{self.names.layers}.{index}'
            exact = index < self.exact_layers
            rows = graph.op('Add', rows, self._attention(graph, rows, layer, exact))
            rows = graph.op('Add', rows, self._mlp(graph, rows, layer, exact))
        return layer_norm(graph, rows, weights / self.names.final_norm, self.width, self.eps)

    def _attention(self, graph: Graph, rows: Value, layer: Checkpoint, exact: bool) -> Value:
        names, width = self.names, self.width
        rows = layer_norm(graph, rows, layer / names.attention_norm, width, self.eps)
        outputs = dict.fromkeys(names.qkv, 3 * width // len(names.qkv))
        qkv = linear(graph, rows, *stacked(layer, outputs, width, bias=True), exact=exact)
        attended = self_attention(graph, qkv, self.heads)
        return dense(graph, attended, layer / names.attention_out, width, width, exact=exact)

    def _mlp(self, graph: Graph, rows: Value, layer: Checkpoint, exact: bool) -> Value:
        rows = layer_norm(graph, rows, layer / self.names.mlp_norm, self.width, self.eps)
        weight, bias = stacked(layer, {self.names.mlp_in: self.mlp}, self.width, bias=True)
        rows = graph.op('ms.FastGelu', linear(graph, rows, weight, exact=exact), bias)
        return dense(graph, rows, layer / self.names.mlp_out, self.mlp, self.width, exact=exact)
