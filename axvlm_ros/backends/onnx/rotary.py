"""Rotary position embeddings (RoPE): their frequencies, their scalings, and their axes."""

from __future__ import annotations

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.graph import GraphBuilder, Operand, Value

_COMMON_KEYS = (
    'rope_type', 'type', 'rope_theta', 'partial_rotary_factor', 'mrope_section',
    'mrope_interleaved', 'original_max_position_embeddings',
)  # fmt: skip
_KEYS = {
    'default': (),
    'linear': ('factor',),
    'dynamic': ('factor',),
    'llama3': ('factor', 'low_freq_factor', 'high_freq_factor'),
    'longrope': ('factor', 'short_factor', 'long_factor', 'attention_factor'),
}
"""Each `rope_type` that runs, and its own keys."""


def inv_freq(theta: float, dim: int) -> list[float]:
    """The unscaled inverse frequencies, one for each pair of the `dim` components."""
    return [theta ** (-index / dim) for index in range(0, dim, 2)]


def from_config(config: Config, head_dim: int) -> list[float]:
    """The inverse frequencies of a transformers text config, scaled as it says."""
    rope = parameters(config)
    kind = rope.get('rope_type') or rope.get('type')
    kind = rope['rope_type'] = kind or ('longrope' if 'short_factor' in rope else 'default')
    if kind not in _KEYS:
        raise rope.unsupported('rope_type', f'the CPU runs only {", ".join(_KEYS)}')
    for key in sorted(rope.keys() - {*_COMMON_KEYS, *_KEYS[kind]}):
        raise rope.unsupported(key, f"the CPU's {kind} RoPE has no such setting")
    rope.require(partial_rotary_factor=1, attention_factor=1, mrope_interleaved=True)
    config.require(partial_rotary_factor=1, rope_interleaved=False)
    unscaled = inv_freq(rope.get('rope_theta') or config.get('rope_theta', 10000.0), head_dim)
    if kind == 'linear':
        return [each / rope['factor'] for each in unscaled]
    if kind == 'longrope':
        return list(np.divide(unscaled, _longrope_factors(config, rope, len(unscaled))))
    if kind == 'llama3':  # It lowers the frequencies that have few rotations in the old context.
        rotations = np.multiply(unscaled, rope['original_max_position_embeddings'] / (2 * np.pi))
        bounds = rope['low_freq_factor'], rope['high_freq_factor']
        return list(np.interp(rotations, bounds, (1 / rope['factor'], 1)) * unscaled)
    return unscaled  # Dynamic scaling starts only where the context ends.


def _longrope_factors(config: Config, rope: Config, pairs: int) -> list[float]:
    """They apply however short the prompt. A longer context would also scale the attention."""
    factors: list[float] = rope['short_factor']
    if len(factors) != pairs:
        raise rope.invalid('short_factor', f'it must have {pairs} numbers, half of head_dim')
    context, key = config.get('max_position_embeddings', 2048), 'original_max_position_embeddings'
    is_extended = context > (config.get(key) or rope.get(key, context))
    scales = 'attention_factor' not in rope and rope.get('factor', 2 if is_extended else 1) > 1
    if scales or (is_extended and rope.get('long_factor', factors) != factors):
        raise rope.unsupported('rope_type', 'the CPU runs it only where it extends no context')
    return factors


def position_channels(config: Config, pairs: int) -> list[int]:
    """The position axis that turns each pair in multimodal RoPE (mRoPE).

    Time, height and width take turns, and time takes what the other two leave.
    """
    rope = parameters(config)
    if sum(sections := rope['mrope_section']) != pairs:
        raise rope.invalid('mrope_section', f'its sum must be {pairs}, half of head_dim')
    return [pair % 3 if pair // 3 < sections[pair % 3] else 0 for pair in range(pairs)]


def parameters(config: Config) -> Config:
    """transformers 5 renamed `rope_scaling` to `rope_parameters`, and moved `rope_theta` there."""
    old, new = config.get('rope_scaling', {}), config.get('rope_parameters', {})
    merged = Config(new | old, config.path)
    kinds = {part[key] for part in (old, new) for key in ('rope_type', 'type') if key in part}
    if old and new and (len(kinds) > 1 or any(merged[key] != new[key] for key in new)):
        raise config.invalid('rope_scaling', 'its rope_parameters say otherwise')
    return merged


def require_unscaled(config: Config, used: Config | None = None) -> None:
    """For a part with no RoPE to scale. It may repeat the settings that are `used` elsewhere."""
    for key in ('rope_scaling', 'rope_parameters'):
        stated = config.get(key, {})
        is_plain = all(
            name in ('rope_type', 'type') and stated[name] in ('default', 'axial')
            for name in stated.keys() - {'rope_theta'}
        )
        if not is_plain and not (used and stated == used.get(key)):
            raise config.unsupported(key, 'the CPU cannot apply it to that part of the model')


def apply(
    graph: GraphBuilder,
    x: Value,
    cos: Operand,
    sin: Operand,
    num_heads: int,
    rows: Operand = (0,),
) -> Value:
    """Rotate components i and i + head_dim / 2 of each head of `x` [1, tokens, hidden_size].

    `cos` and `sin` are [table rows, head_dim / 2]. The tokens take the `rows` [1, tokens] of them,
    by default from the first on.
    """
    return graph.op('ms.RotaryEmbedding', x, rows, cos, sin, num_heads=num_heads)
