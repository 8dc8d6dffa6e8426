"""The Llama language model. A family overrides `attention`, `feed_forward` or `layer`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.decoder_graph import DecoderBuilder, Heads
from axvlm_ros.backends.onnx.graph import Value
from axvlm_ros.backends.onnx.layers import dense, fuse_linears, linear, rms_norm, swiglu

_Self = TypeVar('_Self', bound='Llama')


@dataclass(frozen=True)
class Llama:
    """A Llama's hyperparameters, and how to write it as a graph.

    In the methods, `rows` are hidden states [1, tokens, width], and `index` is the layer's.
    """

    width: int
    """`hidden_size`"""
    layers: int
    """`num_hidden_layers`"""
    heads: Heads
    mlp: int
    """`intermediate_size`"""
    vocabulary: int
    """`vocab_size`"""
    context: int
    """`max_position_embeddings`"""
    eps: float
    """`rms_norm_eps`"""
    frequencies: Sequence[float]
    """RoPE's `inv_freq`"""
    qkv_bias: bool = False
    out_bias: bool = False
    two_way: bool = False
    """Whether a prompt may use bidirectional attention."""
    extra_embeddings: int = 0
    """How many more tokens `embed_tokens` has than `lm_head`."""
    qk_norm: bool = False
    """Whether each head's queries and keys go through an RMSNorm, as in Qwen3."""
    position_channels: Sequence[int] | None = None
    """The position axis of each of the `frequencies`."""
    deepstack: int = 0
    """How many of the first layers have a picture's features added to their output."""

    @classmethod
    def from_config(
        cls: type[_Self], config: Mapping[str, Any], *, mrope: bool = False, **fields: Any
    ) -> _Self:
        """From a transformers text config; `fields` replace or add to what it says.

        With `mrope`, the family's prompts have three position axes.
        """
        config = Config(config)
        hidden_size, num_heads = config['hidden_size'], config['num_attention_heads']
        config = config.with_defaults(
            num_key_value_heads=num_heads, head_dim=hidden_size // num_heads
        )
        _check(config, mrope)
        head_dim = config['head_dim']
        values = {
            'width': hidden_size,
            'layers': config['num_hidden_layers'],
            'heads': Heads(num_heads, config['num_key_value_heads'], head_dim),
            'mlp': config['intermediate_size'],
            'vocabulary': config['vocab_size'],
            'context': config.get('max_position_embeddings', 2048),
            'eps': config.get('rms_norm_eps', 1e-6),
            'frequencies': rotary.from_config(config, head_dim),
            'position_channels': rotary.position_channels(config, head_dim // 2) if mrope else None,
            'qkv_bias': config.get('attention_bias', False),
            'out_bias': config.get('attention_bias', False),
        }
        return cls(**{**values, **fields})

    def write(self, folder: Path, body: Checkpoint, head: Checkpoint | None) -> None:
        """Write the files that `OnnxDecoder` loads.

        `body` holds `embed_tokens`, `layers` and `norm`. `head` is `lm_head`, or None if tied.
        """
        num_embeddings = self.vocabulary + self.extra_embeddings
        embed_tokens = body.tensor('embed_tokens.weight', num_embeddings, self.width)
        with DecoderBuilder(
            folder,
            embed_tokens,
            max_positions=self.context,
            inv_freq=self.frequencies,
            position_channels=self.position_channels,
            bidirectional=self.two_way,
            deepstack=self.deepstack,
        ) as graph:
            hidden_states = graph.embeddings
            for index in range(self.layers):
                hidden_states = self.layer(graph, hidden_states, body / f'layers.{index}', index)
                if index < self.deepstack:
                    hidden_states = graph.op('Add', hidden_states, graph.deepstack_features[index])
            hidden_states = self.norm(graph, graph.select_outputs(hidden_states), body / 'norm')
            graph.finish(linear(graph, hidden_states, self._lm_head(embed_tokens, head)))

    def layer(self, graph: DecoderBuilder, rows: Value, weights: Checkpoint, index: int) -> Value:
        """One decoder layer, with its norms and residual connections."""
        normed = self.norm(graph, rows, weights / 'input_layernorm')
        rows = graph.op('Add', rows, self.attention(graph, normed, weights / 'self_attn', index))
        normed = self.norm(graph, rows, weights / 'post_attention_layernorm')
        return graph.op('Add', rows, self.feed_forward(graph, normed, weights / 'mlp', index))

    def attention(
        self, graph: DecoderBuilder, rows: Value, weights: Checkpoint, index: int
    ) -> Value:
        """Self-attention with its projections, after `input_layernorm`."""
        widths = self.heads.widths
        out_features = dict(zip(('q_proj', 'k_proj', 'v_proj'), widths, strict=True))
        qkv = linear(
            graph, rows, *fuse_linears(weights, out_features, self.width, bias=self.qkv_bias)
        )
        if self.qk_norm:
            qkv = self._normalize_qk(graph, qkv, weights)
        attn_output = graph.attend(qkv, self.heads)
        return dense(
            graph, attn_output, weights / 'o_proj', widths[0], self.width, bias=self.out_bias
        )

    def feed_forward(
        self, graph: DecoderBuilder, rows: Value, weights: Checkpoint, index: int
    ) -> Value:
        """The MLP, after `post_attention_layernorm`."""
        return swiglu(graph, rows, weights, self.width, self.mlp)

    def norm(self, graph: DecoderBuilder, rows: Value, weights: Checkpoint) -> Value:
        """The RMSNorm that precedes each attention, each MLP and `lm_head`."""
        return rms_norm(graph, rows, weights, self.width, self.eps)

    def _normalize_qk(self, graph: DecoderBuilder, qkv: Value, weights: Checkpoint) -> Value:
        widths, head_dim = self.heads.widths, self.heads.size
        parts = graph.ops('Split', 3, qkv, widths, axis=-1)
        for index, name in enumerate(('q_norm', 'k_norm')):
            heads = graph.op('Reshape', parts[index], [1, -1, head_dim])
            normed = rms_norm(graph, heads, weights / name, head_dim, self.eps)
            parts[index] = graph.op('Reshape', normed, [1, -1, widths[index]])
        return graph.op('Concat', *parts, axis=-1)

    def _lm_head(self, embed_tokens: Tensor, head: Checkpoint | None) -> Tensor:
        return embed_tokens if head is None else head.tensor('weight', self.vocabulary, self.width)


def lm_head(weights: Checkpoint, *configs: Config) -> Checkpoint | None:
    """`weights`, or None if the head is tied: it is not stored, and no config says otherwise."""
    stated = [
        config['tie_word_embeddings'] for config in configs if 'tie_word_embeddings' in config
    ]
    return None if 'weight' not in weights and (any(stated) or not stated) else weights


def _check(config: Config, mrope: bool) -> None:
    """Refuse the keys that would change the computation."""
    config.require(
        hidden_act=('silu', 'swish'), mlp_bias=False, qk_layer_norms=False, use_sliding_window=False
    )
    if set(config.get('layer_types', ())) - {'full_attention'}:
        raise config.unsupported('layer_types', "the CPU runs only 'full_attention'")
    if not mrope and 'mrope_section' in (rope := rotary.parameters(config)):
        raise rope.unsupported('mrope_section', 'this family has one position axis')
    config.require_multiple('num_attention_heads', 'num_key_value_heads')
    if config['head_dim'] % 2:
        raise config.invalid('head_dim', 'it must be even')
