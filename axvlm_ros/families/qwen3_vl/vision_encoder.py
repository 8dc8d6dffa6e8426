"""Qwen3-VL's vision encoder: a transformer with 2D rotary embeddings, and its patch mergers."""

from __future__ import annotations

import math
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import attention, dense, layer_norm, linear
from axvlm_ros.backends.onnx.siglip import Siglip, SiglipNames
from axvlm_ros.families.qwen3_vl.processing import (
    MERGE_SIZE,
    PATCH_PIXELS,
    PATCH_SIZE,
    TEMPORAL_PATCH_SIZE,
    ImageProcessor,
)

_NAMES = SiglipNames(
    positions='pos_embed.weight',
    mlp_norm='norm2',
    mlp_in='mlp.linear_fc1',
    mlp_out='mlp.linear_fc2',
)


class VisionEncoder:
    """A SigLIP 2 but for its positions. The graph takes any size, so one conversion serves all."""

    def __init__(self, config: Config) -> None:
        config.require_multiple('hidden_size', 'num_heads', 4)
        config.require_indices('deepstack_visual_indexes', config['depth'])
        rotary.require_unscaled(config)
        self._tower = Siglip(
            width=config['hidden_size'],
            layers=config['depth'],
            heads=config['num_heads'],
            mlp=config['intermediate_size'],
            patch=PATCH_SIZE,
            side=math.isqrt(config['num_position_embeddings']),
            names=_NAMES,
        )
        self._head_dim = self._tower.width // self._tower.heads
        theta = rotary.parameters(config).get('rope_theta') or config.get('rope_theta', 10000.0)
        self._inv_freq = rotary.inv_freq(theta, self._head_dim // 2)
        self._out_hidden_size: int = config['out_hidden_size']
        self._deepstack: list[int] = config['deepstack_visual_indexes']

    def size_inputs(self, processor: ImageProcessor) -> dict[str, Tensor]:
        """The graph's other inputs. Half of each head turns by row, and half by column."""
        order, grid = processor.patch_order, processor.grid
        coordinates = np.stack(np.unravel_index(order, grid), axis=1)
        angles = (coordinates[..., None] * self._inv_freq).reshape(len(order), -1)
        return {
            'grid': np.array(grid, np.int64),
            'order': order,
            'cos': np.cos(angles).astype(np.float32),
            'sin': np.sin(angles).astype(np.float32),
        }

    def write(self, folder: Path, visual: Checkpoint, *, int8: bool) -> None:
        with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
            x = graph.op('Add', self._embed(graph, visual), self._positions(graph, visual))
            features = []
            for index in range(self._tower.layers):
                block = visual / f'blocks.{index}'
                x = graph.op('Add', x, self._attention(graph, x, block))
                x = graph.op('Add', x, self._tower.feed_forward(graph, x, block))
                if index in self._deepstack:
                    merger = visual / f'deepstack_merger_list.{self._deepstack.index(index)}'
                    features.append(self._merge(graph, x, merger, postshuffle_norm=True))
            embeddings = self._merge(graph, x, visual / 'merger', postshuffle_norm=False)
            graph.output('vectors', graph.op('Concat', embeddings, *features, axis=-1))

    def _embed(self, graph: GraphBuilder, visual: Checkpoint) -> Value:
        """The Conv3d, whose stride is its kernel, as a linear layer on pixels in -1..1."""
        hidden_size, proj = self._tower.width, visual / 'patch_embed.proj'
        kernel = proj.tensor('weight', hidden_size, 3, TEMPORAL_PATCH_SIZE, PATCH_SIZE, PATCH_SIZE)
        weight = np.moveaxis(kernel, 1, -1).reshape(hidden_size, -1)
        patches = graph.input('view', np.uint8, 1, 'patches', PATCH_PIXELS, 3)
        pixels = graph.op('Cast', graph.op('Reshape', patches, [0, 0, -1]), to=1)
        pixels = graph.op('Sub', graph.op('Div', pixels, 127.5), 1.0)
        return linear(graph, pixels, weight, proj.tensor('bias', hidden_size), exact=True)

    def _positions(self, graph: GraphBuilder, visual: Checkpoint) -> Value:
        """The learned position embeddings, interpolated to the grid: [patches, hidden_size]."""
        side, hidden_size = self._tower.side, self._tower.width
        table = self._tower.position_table(visual).T.reshape(1, hidden_size, side, side)
        sizes = graph.op('Concat', [1, hidden_size], graph.input('grid', np.int64, 2), axis=0)
        bilinear = {'mode': 'linear', 'coordinate_transformation_mode': 'align_corners'}
        resized = graph.op('Resize', table, None, None, sizes, **bilinear)
        by_patch = graph.op('Transpose', graph.op('Reshape', resized, [hidden_size, -1]))
        return graph.op('Gather', by_patch, graph.input('order', np.int64, 'patches'))

    def _attention(self, graph: GraphBuilder, x: Value, block: Checkpoint) -> Value:
        hidden_size, num_heads = self._tower.width, self._tower.heads
        cos, sin = (
            graph.input(name, np.float32, 'patches', self._head_dim // 2) for name in ('cos', 'sin')
        )
        x = layer_norm(graph, x, block / 'norm1', hidden_size, self._tower.eps)
        qkv = dense(graph, x, block / 'attn.qkv', hidden_size, 3 * hidden_size)
        query, key, value = graph.ops('Split', 3, qkv, axis=-1, num_outputs=3)
        query, key = (rotary.apply(graph, each, cos, sin, num_heads) for each in (query, key))
        attn_output = attention(graph, query, key, value, num_heads)
        return dense(graph, attn_output, block / 'attn.proj', hidden_size, hidden_size)

    def _merge(
        self, graph: GraphBuilder, x: Value, merger: Checkpoint, *, postshuffle_norm: bool
    ) -> Value:
        """Each token's patches to one vector. Unlike a block's, this GELU is the exact one."""
        merged_size = self._tower.width * MERGE_SIZE**2
        norm_size = merged_size if postshuffle_norm else self._tower.width
        x = graph.op('Reshape', x, [1, -1, norm_size])
        x = layer_norm(graph, x, merger / 'norm', norm_size, self._tower.eps)
        x = graph.op('Reshape', x, [1, -1, merged_size])
        x = graph.op('Gelu', dense(graph, x, merger / 'linear_fc1', merged_size, merged_size))
        return dense(graph, x, merger / 'linear_fc2', merged_size, self._out_hidden_size)
