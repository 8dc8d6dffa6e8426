"""DeepSeek-VL2-Tiny on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE, ViewEncoder, check_own_resolution
from axvlm_ros.backends.onnx.graph import Graph
from axvlm_ros.backends.onnx.layers import normalized
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.engine import JsonTokenizer, LoadJob, LocalVlm, Vlm
from axvlm_ros.families.deepseek_vl2.family import APPENDED_MARKERS, DeepseekVl2
from axvlm_ros.families.deepseek_vl2.networks import (
    Language,
    check_is_tiny,
    read_projector,
    view_side,
)
from axvlm_ros.families.deepseek_vl2.tiles import Tiling

_SEPARATORS_FILE = 'separators.npy'


def load(job: LoadJob) -> Vlm:
    check_own_resolution(job.options, DeepseekVl2.name)
    config = Config.read(job.folder / 'config.json')
    check_is_tiny(config)
    cells = read_projector(config).side
    tiling = Tiling(
        config['candidate_resolutions'], view_side(config), cells, job.options.max_tiles
    )
    tokenizer = JsonTokenizer(job.folder / 'tokenizer.json', APPENDED_MARKERS)
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'deepseek_vl2 1, {int8=}', partial(_convert, config, int8))
    encoder = ViewEncoder(folder, job)
    family = DeepseekVl2(tokenizer, encoder, tiling, np.load(folder / _SEPARATORS_FILE))
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _convert(config: Config, int8: bool, checkpoint: Checkpoint, folder: Path) -> None:
    projector, language, side = read_projector(config), Language.read(config), view_side(config)
    with Graph(folder / ENCODER_FILE, int8=int8) as graph:
        view = graph.input('view', np.uint8, 1, side, side, 3)
        pixels = normalized(graph, view, mean=[0.5] * 3, std=[0.5] * 3)
        features = projector.tower.build(graph, pixels, checkpoint / 'vision')
        graph.output('vectors', projector.build(graph, features, checkpoint / 'projector.layers'))
    names = 'image_newline', 'view_seperator'  # Spelt so in the weights.
    np.save(folder / _SEPARATORS_FILE, [checkpoint.floats(name, language.width) for name in names])
    language.write(folder, checkpoint / 'language.model', checkpoint / 'language.lm_head')
