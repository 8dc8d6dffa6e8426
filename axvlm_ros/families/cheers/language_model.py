"""Cheers' language model: Qwen2, which is a Llama with biases in `q_proj`, `k_proj`, `v_proj`."""

from __future__ import annotations

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.llama import Llama

_TEXT_DEFAULTS = {'num_hidden_layers': 28, 'rope_theta': 1e6}
"""The published config.json leaves these to the model's code."""


def from_config(config: Config) -> Llama:
    text_config = config['text_config'].with_defaults(**_TEXT_DEFAULTS)
    max_length = config.get('tokenizer_model_max_length', 4096)
    return Llama.from_config(text_config, context=max_length, qkv_bias=True, two_way=True)
