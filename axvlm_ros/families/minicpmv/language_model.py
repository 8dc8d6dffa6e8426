"""MiniCPM-V's language model: a Llama with LongRoPE."""

from __future__ import annotations

from dataclasses import replace

from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.llama import Llama


def from_config(config: Config) -> Llama:
    """LongRoPE divides the inverse frequencies by `short_factor`, however short the prompt."""
    llama, factors = Llama.from_config(config), config['rope_scaling']['short_factor']
    inv_freq = [each / factor for each, factor in zip(llama.frequencies, factors, strict=True)]
    return replace(llama, frequencies=inv_freq)
