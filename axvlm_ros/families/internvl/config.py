"""Read config.json in either form: transformers' `internvl`, or OpenGVLab's `internvl_chat`."""

from __future__ import annotations

from pathlib import Path

from axvlm_ros.backends.config import Config
from axvlm_ros.errors import ModelError

_REQUIRED = {
    'template': 'internvl2_5',
    'ps_version': 'v2',
    'downsample_ratio': 0.5,
    'select_layer': -1,
    'pad2square': False,
    'use_backbone_lora': 0,
    'use_llm_lora': 0,
    'vision_feature_layer': -1,
    'vision_feature_select_strategy': 'default',
    'projector_hidden_act': 'gelu',
    'hidden_act': 'gelu',
    'use_mean_pooling': True,
    'use_qk_norm': False,
    'qk_normalization': False,
}
"""What older generations and fine-tunes may change, at the top or in `vision_config`."""
_REMEDY = 'Use OpenGVLab/InternVL3_5-1B, or run this one on a server and give its URL.'


def read_config(folder: Path) -> Config:
    """With a `text_config` in both forms. It refuses every other network."""
    config = Config.read(folder / 'config.json')
    vision = config['vision_config']
    if config['model_type'] == 'internvl_chat':
        config['text_config'] = config['llm_config']
        config.setdefault('ps_version', 'v1')  # Its default, which transposes the picture.
    if other := _other_network(config):
        raise ModelError(f'{folder} holds {other}, which the CPU does not run. {_REMEDY}')
    settings = config | vision
    for key, value in (_REQUIRED | {'force_image_size': vision['image_size']}).items():
        if settings.get(key) not in (value, None):
            raise ModelError(
                f'{config.path} sets {key} to {settings[key]!r}, but InternVL3 and 3.5 have '
                f'{value!r}. {_REMEDY}'
            )
    return config


def _other_network(config: Config) -> str:
    text = config['text_config']
    if {'quantization_config', 'quantization'} & {*config, *text}:
        return 'a quantised InternVL'
    if 'flash_relative_threshold' in config:
        return 'InternVL3.5-Flash, with a router that compresses tiles'
    if text.get('num_experts') or text.get('num_local_experts'):
        return f'an InternVL with a mixture of experts ({text["model_type"]})'
    if text['model_type'] not in ('qwen2', 'qwen3'):
        return f'an InternVL with the language model {text["model_type"]!r}'
    # InternVL 1.5 and older have only the large tower, and do not name its norm.
    if config['vision_config'].get('norm_type') != 'layer_norm':
        return 'an InternVL with the vision encoder InternViT-6B'
    return ''
