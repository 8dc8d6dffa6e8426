"""InternVL's vision encoder: InternViT-300M, a pixel shuffle and a two-layer MLP."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import (
    dense,
    fuse_linears,
    layer_norm,
    linear,
    normalize_pixels,
    self_attention,
)
from axvlm_ros.families.internvl.processing import MEAN, STD

_PROJECTOR_EPS = 1e-5
"""torch's default, and not the tower's `layer_norm_eps`."""


class _Names(NamedTuple):
    """The names of the tensors in one form of checkpoint."""

    patches: str
    class_token: str
    positions: str
    layers: str
    norms: tuple[str, str]
    layer_scales: tuple[str, str]
    qkv: tuple[str, ...]
    """Three layers, or one that gives all queries, then all keys, then all values."""
    attention_out: str
    projector: tuple[str, str, str]


_NAMES = {
    'internvl': _Names(
        patches='vision_tower.embeddings.patch_embeddings.projection',
        class_token='vision_tower.embeddings.cls_token',
        positions='vision_tower.embeddings.position_embeddings',
        layers='vision_tower.encoder.layer',
        norms=('layernorm_before', 'layernorm_after'),
        layer_scales=('lambda_1', 'lambda_2'),
        qkv=('attention.q_proj', 'attention.k_proj', 'attention.v_proj'),
        attention_out='attention.projection_layer',
        projector=(
            'multi_modal_projector.layer_norm',
            'multi_modal_projector.linear_1',
            'multi_modal_projector.linear_2',
        ),
    ),
    'internvl_chat': _Names(
        patches='vision_model.embeddings.patch_embedding',
        class_token='vision_model.embeddings.class_embedding',
        positions='vision_model.embeddings.position_embedding',
        layers='vision_model.encoder.layers',
        norms=('norm1', 'norm2'),
        layer_scales=('ls1', 'ls2'),
        qkv=('attn.qkv',),
        attention_out='attn.proj',
        projector=('mlp1.0', 'mlp1.1', 'mlp1.3'),
    ),
}


class VisionEncoder:
    def __init__(self, config: Config) -> None:
        vision = config['vision_config']
        vision.require_multiple('hidden_size', 'num_attention_heads')
        vision.require_multiple('image_size', 'patch_size', 2)
        vision.require(use_absolute_position_embeddings=True)
        rotary.require_unscaled(vision)
        self._names = _NAMES[config['model_type']]
        self._num_layers: int = vision['num_hidden_layers']
        self._num_heads: int = vision['num_attention_heads']
        self._hidden_size: int = vision['hidden_size']
        self._intermediate_size: int = vision['intermediate_size']
        self._eps: float = vision['layer_norm_eps']
        self._patch_size: int = vision['patch_size']
        self._text_hidden_size: int = config['text_config']['hidden_size']
        self.image_size: int = vision['image_size']
        self._grid_size = self.image_size // self._patch_size
        self.image_seq_len = (self._grid_size // 2) ** 2

    def write(self, folder: Path, weights: Checkpoint, *, int8: bool) -> None:
        """Write the graph, from one uint8 tile to [1, image_seq_len, text hidden size]."""
        with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
            tile = graph.input('view', np.uint8, 1, self.image_size, self.image_size, 3)
            x = self._embed(graph, normalize_pixels(graph, tile, MEAN, STD), weights)
            for index in range(self._num_layers):
                x = self._layer(graph, x, weights / f'{self._names.layers}.{index}')
            graph.output('vectors', self._project(graph, self._pixel_shuffle(graph, x), weights))

    def _embed(self, graph: GraphBuilder, pixels: Value, weights: Checkpoint) -> Value:
        """The class token, and then the patches."""
        names, size, patch = self._names, self._hidden_size, self._patch_size
        kernel = weights.tensor(f'{names.patches}.weight', size, 3, patch, patch)
        bias = weights.tensor(f'{names.patches}.bias', size)
        x = graph.op('Conv', pixels, kernel, bias, strides=[patch, patch])
        x = graph.op('Transpose', graph.op('Reshape', x, [1, size, -1]), perm=[0, 2, 1])
        x = graph.op('Concat', weights.tensor(names.class_token, 1, 1, size), x, axis=1)
        return graph.op('Add', x, weights.tensor(names.positions, 1, 1 + self._grid_size**2, size))

    def _layer(self, graph: GraphBuilder, x: Value, weights: Checkpoint) -> Value:
        """Attention and the MLP, each with a norm before it and a layer scale after it."""
        names, size = self._names, self._hidden_size
        blocks = self._attention, self._mlp
        for norm, block, scale in zip(names.norms, blocks, names.layer_scales, strict=True):
            update = block(graph, layer_norm(graph, x, weights / norm, size, self._eps), weights)
            x = graph.op('Add', x, graph.op('Mul', update, weights.tensor(scale, size)))
        return x

    def _attention(self, graph: GraphBuilder, x: Value, weights: Checkpoint) -> Value:
        names, size = self._names, self._hidden_size
        out_features = dict.fromkeys(names.qkv, 3 * size // len(names.qkv))
        qkv = linear(graph, x, *fuse_linears(weights, out_features, size, bias=True))
        x = self_attention(graph, qkv, self._num_heads)
        return dense(graph, x, weights / names.attention_out, size, size)

    def _mlp(self, graph: GraphBuilder, x: Value, weights: Checkpoint) -> Value:
        size, intermediate_size = self._hidden_size, self._intermediate_size
        x = graph.op('Gelu', dense(graph, x, weights / 'mlp.fc1', size, intermediate_size))
        return dense(graph, x, weights / 'mlp.fc2', intermediate_size, size)

    def _pixel_shuffle(self, graph: GraphBuilder, x: Value) -> Value:
        """Drop the class token, and concatenate each 2 x 2 patches, in row-major order."""
        half = self._grid_size // 2
        patches = graph.op('Slice', x, [1], [1 + self._grid_size**2], [1])
        blocks = graph.op('Reshape', patches, [half, 2, half, -1])
        blocks = graph.op('Transpose', blocks, perm=[0, 2, 1, 3])
        return graph.op('Reshape', blocks, [1, self.image_seq_len, -1])

    def _project(self, graph: GraphBuilder, x: Value, weights: Checkpoint) -> Value:
        norm, first, second = (weights / name for name in self._names.projector)
        in_features, out_features = 4 * self._hidden_size, self._text_hidden_size
        x = layer_norm(graph, x, norm, in_features, _PROJECTOR_EPS)
        x = graph.op('Gelu', dense(graph, x, first, in_features, out_features))
        return dense(graph, x, second, out_features, out_features)
