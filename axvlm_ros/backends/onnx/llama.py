"""The Llama language model. A family overrides `attention`, `feed_forward` or `layer`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.decoder_graph import DecoderGraph, Heads, rotary_frequencies
from axvlm_ros.backends.onnx.graph import Value
from axvlm_ros.backends.onnx.layers import dense, linear, rms_norm, stacked, swiglu

_Self = TypeVar('_Self', bound='Llama')


@dataclass(frozen=True)
class Llama:
    """A model's sizes, and how to write it as a graph."""

    width: int
    layers: int
    heads: Heads
    mlp: int
    vocabulary: int
    context: int
    eps: float
    frequencies: Sequence[float]
    qkv_bias: bool = False
    out_bias: bool = False
    two_way: bool = False
    """Whether a prompt may have rows that see later ones."""
    extra_embeddings: int = 0
    """Rows of the embedding table beyond those of the head."""

    @classmethod
    def from_config(cls: type[_Self], config: Mapping[str, Any], **fields: Any) -> _Self:
        """From a transformers text config; `fields` replace or add to what it says.

        The frequencies are the plain ones: a model that scales them must give its own.
        """
        width, queries = config['hidden_size'], config['num_attention_heads']
        size = config.get('head_dim') or width // queries
        theta = (config.get('rope_parameters') or config).get('rope_theta', 10000.0)
        found = {
            'width': width,
            'layers': config['num_hidden_layers'],
            'heads': Heads(queries, config.get('num_key_value_heads') or queries, size),
            'mlp': config['intermediate_size'],
            'vocabulary': config['vocab_size'],
            'context': config.get('max_position_embeddings', 2048),
            'eps': config.get('rms_norm_eps', 1e-6),
            'frequencies': rotary_frequencies(theta, size),
            'qkv_bias': config.get('attention_bias', False),
            'out_bias': config.get('attention_bias', False),
        }
        return cls(**{**found, **fields})

    def write(self, folder: Path, body: Checkpoint, head: Checkpoint | None) -> None:
        """Write the files that `OnnxDecoder` loads.

        `body` holds `embed_tokens`, `layers` and `norm`; with no `head`, the table serves as one.
        """
        count = self.vocabulary + self.extra_embeddings
        table = body.tensor('embed_tokens.weight', count, self.width)
        with DecoderGraph(
            folder, table, context=self.context, frequencies=self.frequencies, two_way=self.two_way
        ) as graph:
            rows = graph.embeddings
            for index in range(self.layers):
                rows = self.layer(graph, rows, body / f'layers.{index}', index)
            rows = self.norm(graph, graph.wanted(rows), body / 'norm')
            graph.finish(linear(graph, rows, self._head(table, head)))

    def layer(self, graph: DecoderGraph, rows: Value, weights: Checkpoint, index: int) -> Value:
        """One whole layer, with its norms and residuals."""
        normed = self.norm(graph, rows, weights / 'input_layernorm')
        rows = graph.op('Add', rows, self.attention(graph, normed, weights / 'self_attn', index))
        normed = self.norm(graph, rows, weights / 'post_attention_layernorm')
        return graph.op('Add', rows, self.feed_forward(graph, normed, weights / 'mlp', index))

    def attention(self, graph: DecoderGraph, rows: Value, weights: Checkpoint, index: int) -> Value:
        """Self-attention of normed rows, with its projections."""
        widths = self.heads.widths
        outputs = dict(zip(('q_proj', 'k_proj', 'v_proj'), widths, strict=True))
        qkv = linear(graph, rows, *stacked(weights, outputs, self.width, bias=self.qkv_bias))
        attended = graph.attend(qkv, self.heads)
        return dense(graph, attended, weights / 'o_proj', widths[0], self.width, bias=self.out_bias)

    def feed_forward(
        self, graph: DecoderGraph, rows: Value, weights: Checkpoint, index: int
    ) -> Value:
        """The feed-forward block of normed rows."""
        return swiglu(graph, rows, weights, self.width, self.mlp)

    def norm(self, graph: DecoderGraph, rows: Value, weights: Checkpoint) -> Value:
        """The norm that precedes each block and the head."""
        return rms_norm(graph, rows, weights, self.width, self.eps)

    def _head(self, table: Tensor, head: Checkpoint | None) -> Tensor:
        return table if head is None else head.tensor('weight', self.vocabulary, self.width)
