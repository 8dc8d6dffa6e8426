"""Check that a config.json describes DeepSeek-VL2-Tiny. It omits whatever has its default value."""

from __future__ import annotations

from axvlm_ros.backends.config import Config
from axvlm_ros.errors import ModelError

_LARGER_SIZES = {2048: 'DeepSeek-VL2-Small', 2560: 'DeepSeek-VL2 (27B)'}
_REQUIRED = {
    'tile_tag': '2D',
    'global_view_pos': 'head',
    'projector_type': 'downsample_mlp_gelu',
    'depth': 2,
    'token_pooling': False,
    'scoring_func': 'softmax',
    'topk_method': 'greedy',
    'norm_topk_prob': False,
    'routed_scaling_factor': 1,
    'moe_layer_freq': 1,
    'rope_scaling': None,
}
"""Settings that other checkpoints of this `model_type`, such as DeepSeek-OCR, may change."""
_REMEDY = 'Use deepseek-ai/deepseek-vl2-tiny, or run this one on a server and give its URL.'


def check_is_tiny(config: Config) -> None:
    """Refuse every other architecture with this `model_type`."""
    language = config['language_config']
    if language.get('use_mla', True):
        name = _LARGER_SIZES.get(language.get('hidden_size'), 'a larger DeepSeek-VL2')
        raise ModelError(
            f'{config.path.parent} holds {name}, whose latent attention the CPU backend lacks. '
            + _REMEDY
        )
    settings = config | config['projector_config'] | language
    for key, value in _REQUIRED.items():
        if settings.get(key, value) != value:
            raise ModelError(
                f'{config.path} sets {key} to {settings[key]!r}, but DeepSeek-VL2-Tiny has '
                f'{value!r}. {_REMEDY}'
            )
