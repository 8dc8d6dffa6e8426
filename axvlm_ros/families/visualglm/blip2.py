"""The picture's way in: an EVA tower, then a Q-Former whose few queries read it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.clip import patches
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import dense, layer_norm
from axvlm_ros.families.visualglm.stack import Stack

_LAST_NORM_EPS = 1e-5  # It is a plain torch LayerNorm, which ignores the tower's config.


@dataclass(frozen=True)
class Blip2:
    tower: Stack
    side: int
    patch: int
    former: Stack
    queries: int
    reads_tower: Sequence[bool]
    """For each layer of the Q-Former, whether it has cross-attention."""
    output_width: int

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> Blip2:
        eva, former = config['eva_config'], config['qformer_config']
        return cls(
            tower=Stack.from_config(eva),
            side=eva['image_size'][0],
            patch=eva['patch_size'],
            former=Stack.from_config(former),
            queries=config.get('image_length', 32),
            reads_tower=former['is_decoder'],
            output_width=config['hidden_size'],
        )

    def build(self, graph: Graph, picture: Value, weights: Checkpoint) -> Value:
        """uint8 [1, side, side, 3] to [1, queries, output_width]."""
        features = self._features(graph, picture, weights / 'vit')
        rows = self._queried(graph, features, weights / 'qformer.transformer')
        return dense(graph, rows, weights / 'glm_proj', self.former.width, self.output_width)

    def _features(self, graph: Graph, picture: Value, weights: Checkpoint) -> Value:
        tower, width, body = self.tower, self.tower.width, weights / 'transformer'
        projection = weights / 'mixins.patch_embedding.proj'
        kernel = projection.tensor('weight', width, 3, self.patch, self.patch)
        rows = patches(graph, picture, kernel, projection.tensor('bias', width))
        rows = graph.op(
            'Concat', body.tensor('word_embeddings.weight', 1, width)[None], rows, axis=1
        )
        count = (self.side // self.patch) ** 2 + 1
        rows = graph.op('Add', rows, body.tensor('position_embeddings.weight', count, width))
        for index in range(tower.layers):
            layer = body / f'layers.{index}'
            normed = tower.norm(graph, rows, layer / 'input_layernorm')
            rows = graph.op('Add', rows, tower.attention(graph, normed, layer))
            normed = tower.norm(graph, rows, layer / 'post_attention_layernorm')
            rows = graph.op('Add', rows, tower.mlp(graph, normed, layer))
        return layer_norm(graph, rows, weights / 'mixins.cls.ln_vision', width, _LAST_NORM_EPS)

    def _queried(self, graph: Graph, features: Value, weights: Checkpoint) -> Value:
        """BERT's layers, in which each norm is stored with the block that follows it."""
        former = self.former
        queries = weights.tensor('word_embeddings.weight', self.queries, former.width)
        rows = graph.constant(queries[None])
        for index, reads_tower in enumerate(self.reads_tower):
            layer = weights / f'layers.{index}'
            rows = former.norm(graph, rows, layer / 'input_layernorm')
            rows = graph.op('Add', rows, former.attention(graph, rows, layer))
            rows = former.norm(graph, rows, layer / 'post_attention_layernorm')
            if reads_tower:
                read = former.cross_attention(graph, rows, layer, features, self.tower.width)
                rows = graph.op('Add', rows, read)
                rows = former.norm(graph, rows, layer / 'post_cross_attention_layernorm')
            rows = graph.op('Add', rows, former.mlp(graph, rows, layer))
        return former.norm(graph, rows, weights / 'final_layernorm')
