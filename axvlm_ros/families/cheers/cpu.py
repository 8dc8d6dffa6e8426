"""Cheers on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.convolution import FeatureMap
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE, ViewEncoder, check_own_resolution
from axvlm_ros.backends.onnx.graph import Graph
from axvlm_ros.backends.onnx.layers import layer_norm, normalized
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.projector import Projector
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.backends.onnx.siglip import Siglip
from axvlm_ros.engine import JsonTokenizer, LoadJob, LocalVlm, Vlm
from axvlm_ros.families.cheers.autoencoder import reconstructed
from axvlm_ros.families.cheers.family import Cheers
from axvlm_ros.families.cheers.processor import APPENDED_MARKERS

_MERGE = 2
_TEXT_DEFAULTS = {'num_hidden_layers': 28, 'rope_theta': 1e6}
"""The published config.json leaves these to the model's code."""


def load(job: LoadJob) -> Vlm:
    check_own_resolution(job.options, Cheers.name)
    config = Config.read(job.folder / 'config.json')
    projector = _projector(config)
    tokenizer = JsonTokenizer(job.folder / 'tokenizer.json', APPENDED_MARKERS)
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'cheers 1, {int8=}', partial(_convert, config, int8))
    encoder = ViewEncoder(folder, job)
    side = projector.tower.side * projector.tower.patch
    family = Cheers(tokenizer, encoder, side, slots=projector.side**2)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _projector(config: Config) -> Projector:
    tower = Siglip.from_config(config['vision_representation_config'])
    return Projector(tower, _MERGE, tower.width * _MERGE**2, config['text_config']['hidden_size'])


def _language(config: Config) -> Llama:
    text = config['text_config']
    for key, value in _TEXT_DEFAULTS.items():
        text.setdefault(key, value)
    context = config.get('tokenizer_model_max_length', 4096)
    return Llama.from_config(text, context=context, qkv_bias=True, two_way=True)


def _convert(config: Config, int8: bool, checkpoint: Checkpoint, folder: Path) -> None:
    model, projector = checkpoint / 'model', _projector(config)
    tower = projector.tower
    side = tower.side * tower.patch
    with Graph(folder / ENCODER_FILE, int8=int8) as graph:
        view = graph.input('view', np.uint8, 1, side, side, 3)
        pixels = FeatureMap(graph, normalized(graph, view, [0.0] * 3, [1.0] * 3), 3, side)
        seen = reconstructed(pixels, config, model)
        features = tower.build(graph, seen.value, model / 'vision_representation')
        features = layer_norm(graph, features, model / 'und_projector.layernorm', tower.width, 1e-5)
        graph.output('vectors', projector.build(graph, features, model / 'und_projector.mlp'))
    head = checkpoint / 'lm_head'
    _language(config).write(folder, model / 'language_model', head if 'weight' in head else None)
