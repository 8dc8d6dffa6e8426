"""MiniCPM-V 4.0 on the CPU."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE, ViewEncoder, check_own_resolution
from axvlm_ros.backends.onnx.graph import Graph
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.backends.onnx.siglip import Siglip
from axvlm_ros.engine import Cancel, Floats, JsonTokenizer, LoadJob, LocalVlm, Vlm
from axvlm_ros.errors import ModelError
from axvlm_ros.families.minicpmv.family import MiniCpmV
from axvlm_ros.families.minicpmv.resampler import Resampler
from axvlm_ros.families.minicpmv.views import View, Viewer


def load(job: LoadJob) -> Vlm:
    check_own_resolution(job.options, MiniCpmV.name)
    config = Config.read(job.folder / 'config.json')
    _check_version(config)
    resampler, tokenizer = _resampler(config), JsonTokenizer(job.folder / 'tokenizer.json')
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'minicpmv 1, {int8=}', partial(_convert, config, int8))
    encoder = partial(_encode, ViewEncoder(folder, job), resampler)
    viewer = Viewer.from_config(config, job.options.max_tiles)
    family = MiniCpmV(tokenizer, viewer, encoder, resampler.queries)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _check_version(config: Config) -> None:
    """Other versions share the `model_type` and most tensor names, but not the network."""
    if (version := config.get('version', '2.0 or earlier')) != 4:
        raise ModelError(
            f'{config.path.parent} holds MiniCPM-V {version}, and the CPU runs only 4.0. '
            'Use openbmb/MiniCPM-V-4, or run this one on a server and give its URL.'
        )


def _encode(encoder: ViewEncoder, resampler: Resampler, view: View, cancel: Cancel) -> Floats:
    places = resampler.places(view.rows, view.cols)
    return encoder(view.strip, cancel, positions=view.position_ids, places=places)


def _resampler(config: Config) -> Resampler:
    inputs = config['vision_config']['hidden_size']
    return Resampler(inputs, config['hidden_size'], config['query_num'])


def _language(config: Config) -> Llama:
    """Its rotary frequencies are slowed by "longrope" factors, however short the prompt."""
    plain, factors = Llama.from_config(config), config['rope_scaling']['short_factor']
    slowed = [each / factor for each, factor in zip(plain.frequencies, factors, strict=True)]
    return replace(plain, frequencies=slowed)


def _convert(config: Config, int8: bool, checkpoint: Checkpoint, folder: Path) -> None:
    tower, resampler = Siglip.from_config(config['vision_config']), _resampler(config)
    with Graph(folder / ENCODER_FILE, int8=int8) as graph:
        strip = graph.input('view', np.float32, 1, 3, tower.patch, 'length')
        positions = graph.input('positions', np.int64, 'patches')
        places = graph.input('places', np.float32, 'patches', resampler.width)
        features = tower.build(graph, strip, checkpoint / 'vpm', positions)
        graph.output('vectors', resampler.build(graph, features, places, checkpoint / 'resampler'))
    _language(config).write(folder, checkpoint / 'llm.model', checkpoint / 'llm.lm_head')
