"""The SigLIP vision encoder."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.graph import GraphBuilder, Operand, Value
from axvlm_ros.backends.onnx.layers import dense, fuse_linears, layer_norm, linear, self_attention


@dataclass(frozen=True)
class SiglipNames:
    """The names of the encoder's tensors in a checkpoint; the defaults are transformers'."""

    patches: str = 'embeddings.patch_embedding'
    positions: str = 'embeddings.position_embedding.weight'
    positions_batched: bool = False
    """Whether the position embeddings are stored with a leading batch axis."""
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
    """A SigLIP vision transformer's hyperparameters, and how to write it as a graph."""

    width: int
    """`hidden_size`"""
    layers: int
    """`num_hidden_layers`"""
    heads: int
    """`num_attention_heads`"""
    mlp: int
    """`intermediate_size`"""
    patch: int
    """`patch_size`"""
    side: int
    """Patches along one side: `image_size // patch_size`."""
    eps: float = 1e-6
    names: SiglipNames = SiglipNames()
    exact_layers: int = 0
    """How many first layers stay float32 in an 8-bit graph; later ones amplify their errors."""

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Siglip:
        """From a transformers vision config, which omits sizes that equal the base model's."""
        config = Config(config).with_defaults(hidden_size=768, num_attention_heads=12)
        config.require(hidden_act=('gelu_pytorch_tanh', 'gelu_new', 'gelu_fast'), num_channels=3)
        config.require_multiple('hidden_size', 'num_attention_heads')
        rotary.require_unscaled(config)
        return cls(
            width=config['hidden_size'],
            layers=config.get('num_hidden_layers', 12),
            heads=config['num_attention_heads'],
            mlp=config.get('intermediate_size', 3072),
            patch=config['patch_size'],
            side=config['image_size'] // config['patch_size'],
            eps=config.get('layer_norm_eps', 1e-6),
        )

    def position_table(self, weights: Checkpoint) -> Tensor:
        """The learned position embeddings [side * side, width], in row-major order."""
        shape = (self.side**2, self.width)
        stored = (1, *shape) if self.names.positions_batched else shape
        return weights.tensor(self.names.positions, *stored).reshape(shape)

    def build(
        self, graph: GraphBuilder, pixels: Value, weights: Checkpoint, position_ids: Operand = None
    ) -> Value:
        """Normalised pixels [batch, 3, H, W] to features [batch, patches, width].

        `position_ids` [patches] index the position embeddings; the default is 0, 1, 2...
        """
        table = graph.constant(self.position_table(weights))
        positions = table if position_ids is None else graph.op('Gather', table, position_ids)
        return self.encode(
            graph, graph.op('Add', self.embed(graph, pixels, weights), positions), weights
        )

    def embed(self, graph: GraphBuilder, pixels: Value, weights: Checkpoint) -> Value:
        """The patch embeddings [batch, patches, width], without position embeddings."""
        weights = weights / self.names.patches
        kernel = weights.tensor('weight', self.width, 3, self.patch, self.patch)
        bias = weights.tensor('bias', self.width)
        grid = graph.op('Conv', pixels, kernel, bias, strides=[self.patch] * 2)
        return graph.op('Transpose', graph.op('Reshape', grid, [0, 0, -1]), perm=[0, 2, 1])

    def encode(self, graph: GraphBuilder, rows: Value, weights: Checkpoint) -> Value:
        """Hidden states `rows` through all the layers and the final norm."""
        for index in range(self.layers):
            layer = weights / f'{self.names.layers}.{index}'
            exact = index < self.exact_layers
            rows = graph.op('Add', rows, self._attention(graph, rows, layer, exact))
            rows = graph.op('Add', rows, self.feed_forward(graph, rows, layer, exact))
        return layer_norm(graph, rows, weights / self.names.final_norm, self.width, self.eps)

    def _attention(self, graph: GraphBuilder, x: Value, layer: Checkpoint, exact: bool) -> Value:
        names, hidden_size = self.names, self.width
        x = layer_norm(graph, x, layer / names.attention_norm, hidden_size, self.eps)
        out_features = dict.fromkeys(names.qkv, 3 * hidden_size // len(names.qkv))
        qkv = linear(
            graph, x, *fuse_linears(layer, out_features, hidden_size, bias=True), exact=exact
        )
        attn_output = self_attention(graph, qkv, self.heads)
        return dense(
            graph, attn_output, layer / names.attention_out, hidden_size, hidden_size, exact=exact
        )

    def feed_forward(
        self, graph: GraphBuilder, x: Value, layer: Checkpoint, exact: bool = False
    ) -> Value:
        """A layer's norm and MLP, without the residual."""
        x = layer_norm(graph, x, layer / self.names.mlp_norm, self.width, self.eps)
        weight, bias = fuse_linears(layer, {self.names.mlp_in: self.mlp}, self.width, bias=True)
        x = graph.op('ms.FastGelu', linear(graph, x, weight, exact=exact), bias)
        return dense(graph, x, layer / self.names.mlp_out, self.mlp, self.width, exact=exact)
