"""A key that changes the computation is applied or refused, and a damaged one is named."""

import json
from copy import deepcopy

import numpy as np
import pytest

from axvlm_ros.errors import ModelError
from axvlm_ros.families.smolvlm.cpu import check as check_smolvlm
from axvlm_ros.finder.cpu import read_config
from test.families import (
    tiny,
    tiny_cheers,
    tiny_deepseek_vl2,
    tiny_internvl,
    tiny_minicpmv,
    tiny_mllama,
    tiny_qwen3_vl,
    tiny_smolvlm,
    tiny_visualglm,
)

_MINICPMV = {'model_type': 'minicpmv', 'version': 4.0, 'query_num': 64}
CONFIGS = {
    'cheers': tiny_cheers.CONFIG,
    'deepseek_vl2': tiny_deepseek_vl2.CONFIG,
    'internvl': tiny_internvl.hf_config('qwen2'),
    'minicpmv': tiny_minicpmv.LLAMA | _MINICPMV | {'vision_config': tiny_minicpmv.VISION},
    'mllama': tiny_mllama.hub_config(300, [1]),
    'qwen3_vl': tiny_qwen3_vl.CONFIG,
    'smolvlm': tiny_smolvlm.CONFIG,
    'visualglm': tiny_visualglm.CONFIG,
    'finder': {'model_type': 'siglip', 'text_config': {}, 'vision_config': {}},
}
NETWORKS = (
    'text_config', 'language_config', 'vision_config', 'vision_representation_config', 'eva_config',
    'qformer_config',
)  # fmt: skip
SECTIONS = [
    (name, key) for name, c in CONFIGS.items() for key in ('', *NETWORKS) if key in ['', *c]
]


def refusal(folder, name, path='', value=None):
    """The error of a model without weights, whose config has `value` at the dotted `path`."""
    section = config = json.loads(json.dumps(CONFIGS[name]))
    *parents, key = path.strip('.').split('.')
    for parent in parents:
        section = section[parent]
    section[key] = value
    (folder / 'config.json').write_text(json.dumps(config))
    (folder / 'model.safetensors').touch()
    with pytest.raises(ModelError) as raised:
        (read_config if name == 'finder' else tiny.load)(folder)
    return str(raised.value)


@pytest.mark.parametrize('key', ['rope_scaling', 'rope_parameters'])
@pytest.mark.parametrize(('name', 'section'), SECTIONS)
def test_a_scaling_that_is_not_built_is_refused_wherever_it_stands(tmp_path, name, section, key):
    message = refusal(tmp_path, name, f'{section}.{key}', {'rope_type': 'yarn', 'factor': 4.0})
    assert message.startswith(f'{tmp_path}/config.json')
    assert ' rope_' in message


@pytest.mark.parametrize(
    ('name', 'path', 'value'),
    [
        ('smolvlm', 'text_config.hidden_act', 'gelu'),
        ('smolvlm', 'text_config.mlp_bias', True),
        ('smolvlm', 'text_config.model_type', 'qwen2'),
        ('smolvlm', 'text_config.partial_rotary_factor', 0.5),
        ('smolvlm', 'vision_config.hidden_act', 'quick_gelu'),
        ('internvl', 'text_config.use_sliding_window', True),
        ('internvl', 'text_config.layer_types', ['full_attention', 'sliding_attention']),
        ('internvl', 'text_config.rope_scaling.alpha', 1000),
        ('internvl', 'text_config.rope_scaling.mrope_section', [4, 2, 2]),
        ('qwen3_vl', 'text_config.rope_scaling.mrope_interleaved', False),
        ('minicpmv', 'drop_vision_last_layer', True),
        ('minicpmv', 'rope_scaling.attention_factor', 1.2),
        ('mllama', 'vision_config.hidden_act', 'silu'),
        ('deepseek_vl2', 'language_config.hidden_act', 'relu'),
        ('visualglm', 'position_encoding_2d', False),
        ('visualglm', 'pre_seq_len', 128),
        ('finder', 'text_config.hidden_act', 'quick_gelu'),
        # Damage:
        ('smolvlm', 'text_config', []),
        ('smolvlm', 'scale_factor', 0),
        ('smolvlm', 'text_config.head_dim', 10**12),
        ('smolvlm', 'text_config.rms_norm_eps', float('nan')),
        ('smolvlm', 'vision_config.image_size', [512, 384]),
        ('minicpmv', 'rope_scaling.short_factor', [1.0]),
        ('mllama', 'vision_config.intermediate_layers_indices', [9]),
        ('deepseek_vl2', 'candidate_resolutions', [[1, 1]]),
        ('finder', 'vision_config.hidden_size', '768'),
    ],
)
def test_a_key_that_cannot_be_honoured_is_named_before_the_weights(tmp_path, name, path, value):
    message = refusal(tmp_path, name, path, value)
    assert message.startswith(f'{tmp_path}/config.json has the {path.split(".")[-1]} ')
    assert 'Use the file that came with the weights' in message


def test_a_longrope_that_would_scale_the_attention_is_refused(tmp_path):
    assert 'extends no context' in refusal(tmp_path, 'minicpmv', 'rope_scaling.factor', 4.0)


@pytest.mark.parametrize('name', sorted(CONFIGS.keys() - {'cheers', 'visualglm'}))
def test_another_normalisation_of_pixels_is_refused(tmp_path, name):
    (tmp_path / 'preprocessor_config.json').write_text('{"image_mean": [0, 0, 0]}')
    assert 'preprocessor_config.json has the image_mean [0, 0, 0]' in refusal(tmp_path, name)


def test_other_spellings_of_the_usual_settings_are_taken(tmp_path):
    config = CONFIGS['smolvlm'] | {'rope_scaling': {'type': 'default'}}
    (tmp_path / 'config.json').write_text(json.dumps(config))
    (tmp_path / 'preprocessor_config.json').write_text('{"image_mean": 0.5, "image_std": 0.5}')
    check_smolvlm(tmp_path)
    (tmp_path / 'preprocessor_config.json').write_text('{"image_mean": 0.4}')
    with pytest.raises(ModelError, match=r'image_mean 0\.4'):
        check_smolvlm(tmp_path)


@pytest.mark.parametrize('key', ['rope_scaling', 'rope_parameters'])
def test_a_linear_scaling_gives_the_logits_of_transformers(tmp_path, monkeypatch, key):
    config = deepcopy(tiny_smolvlm.CONFIG)
    config['text_config'][key] = {'rope_type': 'linear', 'factor': 8.0, 'rope_theta': 500.0}
    monkeypatch.setattr(tiny_smolvlm, 'CONFIG', config)
    reference = tiny_smolvlm.write(tmp_path)
    expected = reference.logits([], reference.ids([], 'Is the door open?'))[-1]
    with tiny.load(tmp_path) as vlm:
        logits = tiny.first_logits(vlm, None, 'Is the door open?')
    np.testing.assert_allclose(logits, expected, atol=2e-3)


def test_a_lost_head_is_not_taken_for_a_tied_one(tmp_path):
    tensors = tiny_smolvlm.write(tmp_path).network.state_dict()
    del tensors['lm_head.weight']
    tiny.save(tmp_path, tiny_smolvlm.CONFIG, tensors)
    with pytest.raises(ModelError, match=r"no tensor 'lm_head\.weight'"):
        tiny.load(tmp_path)
