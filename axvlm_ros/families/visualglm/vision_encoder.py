"""VisualGLM's vision encoder, as in BLIP-2: an EVA vision transformer, then a Q-Former."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.clip import patch_embeddings
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import dense, layer_norm
from axvlm_ros.families.visualglm.layers import SatTransformer

_LN_VISION_EPS = 1e-5  # It is a plain torch LayerNorm, which ignores eva_config.


@dataclass(frozen=True)
class VisionEncoder:
    vit: SatTransformer
    image_size: int
    patch_size: int
    qformer: SatTransformer
    num_queries: int
    has_cross_attention: Sequence[bool]
    """For each layer of the Q-Former, whether it has cross-attention."""
    text_hidden_size: int

    @classmethod
    def from_config(cls, config: Config) -> VisionEncoder:
        eva, qformer = config['eva_config'], config['qformer_config']
        eva.require(layernorm_order='pre', use_final_layernorm=False, pre_len=1, post_len=0)
        qformer.require(layernorm_order='post')
        if len(qformer['is_decoder']) != qformer['num_layers']:
            raise qformer.invalid('is_decoder', f'there are {qformer["num_layers"]} layers')
        return cls(
            vit=SatTransformer.from_config(eva),
            image_size=eva['image_size'],
            patch_size=eva['patch_size'],
            qformer=SatTransformer.from_config(qformer),
            num_queries=config.get('image_length', 32),
            has_cross_attention=qformer['is_decoder'],
            text_hidden_size=config['hidden_size'],
        )

    def write(self, folder: Path, weights: Checkpoint, *, int8: bool) -> None:
        """Write the graph that `OnnxEncoder` loads."""
        with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
            image = graph.input('view', np.uint8, 1, self.image_size, self.image_size, 3)
            features = self._build_vit(graph, image, weights / 'vit')
            x = self._build_qformer(graph, features, weights / 'qformer.transformer')
            x = dense(
                graph, x, weights / 'glm_proj', self.qformer.hidden_size, self.text_hidden_size
            )
            graph.output('vectors', x)

    def _build_vit(self, graph: GraphBuilder, image: Value, weights: Checkpoint) -> Value:
        vit, hidden_size, body = self.vit, self.vit.hidden_size, weights / 'transformer'
        projection = weights / 'mixins.patch_embedding.proj'
        kernel = projection.tensor('weight', hidden_size, 3, self.patch_size, self.patch_size)
        x = patch_embeddings(graph, image, kernel, projection.tensor('bias', hidden_size))
        x = graph.op(
            'Concat', body.tensor('word_embeddings.weight', 1, hidden_size)[None], x, axis=1
        )
        num_positions = (self.image_size // self.patch_size) ** 2 + 1
        x = graph.op(
            'Add', x, body.tensor('position_embeddings.weight', num_positions, hidden_size)
        )
        for index in range(vit.num_layers):
            layer = body / f'layers.{index}'
            normed = vit.norm(graph, x, layer / 'input_layernorm')
            x = graph.op('Add', x, vit.attention(graph, normed, layer))
            normed = vit.norm(graph, x, layer / 'post_attention_layernorm')
            x = graph.op('Add', x, vit.mlp(graph, normed, layer))
        return layer_norm(graph, x, weights / 'mixins.cls.ln_vision', hidden_size, _LN_VISION_EPS)

    def _build_qformer(self, graph: GraphBuilder, features: Value, weights: Checkpoint) -> Value:
        """BERT's post-norm layers, in which each norm is stored with the block that follows it."""
        qformer = self.qformer
        query_tokens = weights.tensor(
            'word_embeddings.weight', self.num_queries, qformer.hidden_size
        )
        x = graph.constant(query_tokens[None])
        for index, has_cross_attention in enumerate(self.has_cross_attention):
            layer = weights / f'layers.{index}'
            x = qformer.norm(graph, x, layer / 'input_layernorm')
            x = graph.op('Add', x, qformer.attention(graph, x, layer))
            x = qformer.norm(graph, x, layer / 'post_attention_layernorm')
            if has_cross_attention:
                attn_output = qformer.cross_attention(
                    graph, x, layer, features, self.vit.hidden_size
                )
                x = graph.op('Add', x, attn_output)
                x = qformer.norm(graph, x, layer / 'post_cross_attention_layernorm')
            x = graph.op('Add', x, qformer.mlp(graph, x, layer))
        return qformer.norm(graph, x, weights / 'final_layernorm')
