"""What each key of a model's config may hold. A damaged size must not fill the memory."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Rule(NamedTuple):
    wanted: str
    accepts: Callable[[Any], bool]


def _whole(low: int, high: int) -> Rule:
    return Rule(
        f'a whole number from {low} to {high:,}', lambda v: type(v) is int and low <= v <= high
    )


def _number(low: float, high: float) -> Rule:
    return Rule(
        f'a number from {low:g} to {high:g}', lambda v: type(v) in (int, float) and low <= v <= high
    )


def _list(item: Rule, low: int, high: int) -> Rule:
    return Rule(
        f'a list of {low if low == high else f"{low} to {high}"} items, each {item.wanted}',
        lambda v: type(v) in (list, tuple) and low <= len(v) <= high and all(map(item.accepts, v)),
    )


_FLAG = Rule('true or false', lambda v: type(v) is bool)
_TEXT = Rule('a text', lambda v: type(v) is str)
_LAYER = _whole(0, 1023)
_SIDE = _whole(1, 4096)
_LEVEL = _number(-255, 255)
_PER_CHANNEL = Rule(
    f'{_LEVEL.wanted}, or three', lambda v: _LEVEL.accepts(v) or _list(_LEVEL, 3, 3).accepts(v)
)

SIDES = ('image_size', 'patch_size')
"""Some configs give these as [height, width]."""

_KEYS = {
    'vision_config text_config llm_config language_config projector_config eva_config '
    'qformer_config slice_config vae_encoder_config vae_decoder_config image_processor '
    'vision_representation_config rope_scaling rope_parameters quantization_config': Rule(
        'an object', lambda v: isinstance(v, dict)
    ),
    'model_type rope_type type': _TEXT,
    'attention_bias tie_word_embeddings use_mla': _FLAG,
    'hidden_size width intermediate_size inner_hidden_size moe_intermediate_size out_hidden_size '
    'num_position_embeddings': _whole(1, 1 << 18),
    'vocab_size max_position_embeddings original_max_position_embeddings max_sequence_length '
    'tokenizer_model_max_length': _whole(1, 1 << 24),
    'num_hidden_layers num_global_layers num_layers layers depth num_attention_heads '
    'num_key_value_heads attention_heads num_heads heads head_dim n_routed_experts '
    'n_shared_experts num_experts_per_tok query_num image_length ch z_channels num_res_blocks '
    'scale_resolution': _whole(1, 1024),
    'scale_factor downsample_ratio max_num_tiles max_slice_nums': _whole(1, 64),
    'first_k_dense_replace': _LAYER,
    ' '.join(SIDES): _SIDE,
    'rms_norm_eps layer_norm_eps norm_eps layernorm_epsilon': _number(0, 1),
    'rope_theta': _number(1, 1e12),
    'factor low_freq_factor high_freq_factor attention_factor mlp_ratio': _number(1e-3, 1e4),
    'short_factor long_factor': _list(_number(1e-3, 1e4), 1, 512),
    'cross_attention_layers intermediate_layers_indices': _list(_LAYER, 1, 1024),
    'deepstack_visual_indexes': _list(_LAYER, 0, 1024),
    'mrope_section': _list(_whole(0, 512), 3, 3),
    'ch_mult': _list(_whole(1, 64), 1, 8),
    'is_decoder': _list(_FLAG, 1, 1024),
    'layer_types': _list(_TEXT, 1, 1024),
    'candidate_resolutions': _list(_list(_SIDE, 2, 2), 1, 1024),
    'image_mean image_std norm_mean norm_std': _PER_CHANNEL,
    'rescale_factor': _number(0, 255),
}
RULES = {key: rule for keys, rule in _KEYS.items() for key in keys.split()}
