"""Tells Qwen3-VL Instruct from the other models that share its `model_type` and its tensors."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from axvlm_ros.backends.model_files import read_bytes
from axvlm_ros.errors import ModelError
from axvlm_ros.families.qwen3_vl.processing import MERGE_SIZE, PATCH_SIZE, TEMPORAL_PATCH_SIZE

UPSTREAM = 'Qwen/Qwen3-VL-2B-Instruct'
"""Every size has the same tokenizer."""

_TEMPLATE_FILES = ('chat_template.jinja', 'chat_template.json', 'tokenizer_config.json')
_VARIANTS = {
    rb'assistant(?:\\+n|\s)+<think>': (
        'Qwen3-VL Thinking, which reasons at length before each answer'
    ),
    rb'Represent the user': 'Qwen3-VL-Embedding, which gives vectors and no answers',
}
"""By what their chat template holds, as their config.json is that of Instruct."""
_VISION = {
    'patch_size': PATCH_SIZE,
    'temporal_patch_size': TEMPORAL_PATCH_SIZE,
    'spatial_merge_size': MERGE_SIZE,
    'hidden_act': 'gelu_pytorch_tanh',
}


def check_instruct(folder: Path, instruct: str) -> None:
    """`folder` holds the tokenizer's files, and `instruct` is the model to use instead."""
    paths = [folder / name for name in _TEMPLATE_FILES]
    templates = b''.join(read_bytes(path) for path in paths if path.exists())
    for pattern, variant in _VARIANTS.items():
        if re.search(pattern, templates):
            raise ModelError(
                f'{folder} holds {variant}. Use an Instruct model, such as {instruct}.'
            )


def check_network(folder: Path, config: Mapping[str, Any]) -> None:
    """Refuse a config.json whose network the CPU's graphs are not."""
    if quantization := config.get('quantization_config'):
        method = quantization.get('quant_method', quantization)
        raise ModelError(
            f'{folder} holds a quantised Qwen3-VL ({method}), but the CPU makes its own 8-bit '
            f'weights. Use an unquantised model, such as {UPSTREAM}.'
        )
    for key, expected in _VISION.items():
        if (value := config['vision_config'].get(key, expected)) != expected:
            raise ModelError(
                f"{folder / 'config.json'} has the {key} {value!r}, but Qwen3-VL's is "
                f'{expected!r}. Use the file that came with the weights.'
            )
