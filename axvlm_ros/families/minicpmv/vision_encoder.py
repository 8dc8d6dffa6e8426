"""MiniCPM-V's vision encoder: SigLIP at any aspect ratio, then a perceiver resampler."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE, OnnxEncoder
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import attention, dense, layer_norm, linear
from axvlm_ros.backends.onnx.siglip import Siglip
from axvlm_ros.engine import Cancel, Floats
from axvlm_ros.families.minicpmv.processing import ImageSlice

_HEAD_DIM = 128
_EPS = 1e-6


class VisionEncoder:
    def __init__(self, config: Config) -> None:
        vision = config['vision_config']
        self.resampler = Resampler(
            vision['hidden_size'], config['hidden_size'], config['query_num']
        )
        self._siglip = Siglip.from_config(vision)

    def write(self, folder: Path, checkpoint: Checkpoint, *, int8: bool) -> None:
        """Write the graph that `OnnxEncoder` loads."""
        siglip, resampler = self._siglip, self.resampler
        with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
            pixel_values = graph.input('view', np.float32, 1, 3, siglip.patch, 'length')
            position_ids = graph.input('positions', np.int64, 'patches')
            pos_embed = graph.input('places', np.float32, 'patches', resampler.embed_dim)
            x = siglip.build(graph, pixel_values, checkpoint / 'vpm', position_ids)
            graph.output('vectors', resampler.build(graph, x, pos_embed, checkpoint / 'resampler'))

    def encode(self, encoder: OnnxEncoder, image: ImageSlice, cancel: Cancel) -> Floats:
        """Run that graph on one slice, to [num_queries, embed_dim]."""
        pos_embed = self.resampler.pos_embed(image.rows, image.cols)
        return encoder(image.pixel_values, cancel, positions=image.position_ids, places=pos_embed)


@dataclass(frozen=True)
class Resampler:
    """Learned queries that attend to any number of patches, to give a fixed number of tokens."""

    kv_dim: int
    """SigLIP's hidden size."""
    embed_dim: int
    """The language model's hidden size."""
    num_queries: int

    def build(
        self, graph: GraphBuilder, features: Value, pos_embed: Value, weights: Checkpoint
    ) -> Value:
        """Features [1, patches, kv_dim] to [1, num_queries, embed_dim]."""
        dim = self.embed_dim
        values = dense(graph, features, weights / 'kv_proj', self.kv_dim, dim, bias=False)
        values = layer_norm(graph, values, weights / 'ln_kv', dim, _EPS)
        queries = graph.constant(weights.tensor('query', self.num_queries, dim)[None])
        queries = layer_norm(graph, queries, weights / 'ln_q', dim, _EPS)
        keys = graph.op('Add', values, pos_embed)
        matrices = np.split(weights.tensor('attn.in_proj_weight', 3 * dim, dim), 3)
        biases = np.split(weights.tensor('attn.in_proj_bias', 3 * dim), 3)
        query, key, value = (
            linear(graph, *layer)
            for layer in zip((queries, keys, values), matrices, biases, strict=True)
        )
        x = attention(graph, query, key, value, dim // _HEAD_DIM)
        x = dense(graph, x, weights / 'attn.out_proj', dim, dim)
        x = layer_norm(graph, x, weights / 'ln_post', dim, _EPS)
        return linear(graph, x, weights.tensor('proj', dim, dim).T)

    def pos_embed(self, rows: int, cols: int) -> Floats:
        """2D sine-cosine position embeddings [rows * cols, embed_dim]: the column's half first."""
        count = self.embed_dim // 4
        angles = np.arange(max(rows, cols))[:, None] * 10000 ** (-np.arange(count) / count)
        table = np.hstack([np.sin(angles), np.cos(angles)]).astype(np.float32)
        return np.hstack([np.tile(table[:cols], (rows, 1)), np.repeat(table[:rows], cols, axis=0)])
