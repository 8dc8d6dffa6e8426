"""Mllama on the CPU."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE, check_own_resolution
from axvlm_ros.backends.onnx.graph import Graph
from axvlm_ros.backends.onnx.layers import dense
from axvlm_ros.backends.onnx.session import Session, facts
from axvlm_ros.engine import Cancel, Floats, JsonTokenizer, LoadJob, LocalVlm, Vlm
from axvlm_ros.families.mllama import hearing
from axvlm_ros.families.mllama.family import Mllama
from axvlm_ros.families.mllama.language import Language, Recall
from axvlm_ros.families.mllama.tiles import Tiles
from axvlm_ros.families.mllama.tower import Tower


def load(job: LoadJob) -> Vlm:
    check_own_resolution(job.options, Mllama.name)
    config = Config.read(job.folder / 'config.json')
    tower, language = (
        Tower.from_config(config['vision_config']),
        Language.read(config['text_config']),
    )
    tokenizer = JsonTokenizer(job.folder / 'tokenizer.json')
    ears = job.folder / hearing.ENCODER_FILE
    hearer = hearing.Hearing(Session(ears, job), language.width) if ears.exists() else None
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'mllama 1, {int8=}', partial(_convert, tower, language, int8))
    encoder = partial(_encode, Session(folder / ENCODER_FILE, job))
    tiling = replace(tower.tiling, max_tiles=job.options.max_tiles)
    decoder = OnnxDecoder(folder, job, Recall(language))
    family = Mllama(tokenizer, encoder, tiling, hearer)
    return LocalVlm(family, decoder, job.resources, facts(job.options))


def _encode(session: Session, tiles: Tiles, aspect_ratio_id: int, cancel: Cancel) -> Floats:
    [memory] = session.run({'tiles': tiles, 'grid': np.array([aspect_ratio_id], np.int64)}, cancel)
    return memory


def _convert(
    tower: Tower, language: Language, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    body, side = checkpoint / 'language_model.model', tower.tiling.side
    with Graph(folder / ENCODER_FILE, int8=int8) as graph:
        tiles = graph.input('tiles', np.uint8, 'count', side, side, 3)
        grid = graph.input('grid', np.int64, 1)
        features = tower.build(graph, tiles, grid, checkpoint / 'vision_model')
        projector = checkpoint / 'multi_modal_projector'
        picture = dense(graph, features, projector, tower.output_width, language.width)
        graph.output('memory', language.memory(graph, picture, body))
    language.write(folder, body, checkpoint / 'language_model.lm_head')
