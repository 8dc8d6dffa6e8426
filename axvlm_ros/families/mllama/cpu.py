"""Mllama on the CPU."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config, require_normalization
from axvlm_ros.backends.model_files import check_file
from axvlm_ros.backends.onnx import clip, rotary
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE, require_native_resolution
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.backends.onnx.layers import dense
from axvlm_ros.backends.onnx.session import Session, facts
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import Cancel, Floats, LoadJob, LocalVlm, Vlm
from axvlm_ros.families.mllama.audio_encoder import AUDIO_ENCODER_FILE, AudioEncoder
from axvlm_ros.families.mllama.family import Mllama
from axvlm_ros.families.mllama.language_model import CrossAttentionCache, LanguageModel
from axvlm_ros.families.mllama.processing import Tiles
from axvlm_ros.families.mllama.vision_encoder import VisionEncoder


def check(folder: Path) -> None:
    config = Config.read(folder / 'config.json')
    rotary.require_unscaled(config, config['text_config'])
    VisionEncoder.from_config(config['vision_config'])
    LanguageModel.from_text_config(config['text_config'])
    require_normalization(folder, clip.MEAN, clip.STD)


def load(job: LoadJob) -> Vlm:
    require_native_resolution(job.options, Mllama.name)
    check(job.folder)
    config = Config.read(job.folder / 'config.json')
    vision = VisionEncoder.from_config(config['vision_config'])
    language = LanguageModel.from_text_config(config['text_config'])
    tokenizer = TokenizerFile(job.folder / 'tokenizer.json')
    audio_file = job.folder / AUDIO_ENCODER_FILE
    audio = (
        AudioEncoder(Session(check_file(audio_file), job), language.width)
        if audio_file.exists()
        else None
    )
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'mllama 1, {int8=}', partial(_convert, vision, language, int8))
    encoder = partial(_encode, Session(folder / ENCODER_FILE, job))
    processor = replace(vision.processor, max_tiles=job.options.max_tiles)
    decoder = OnnxDecoder(folder, job, CrossAttentionCache(language))
    family = Mllama(tokenizer, encoder, processor, audio)
    return LocalVlm(family, decoder, job.resources, facts(job.options))


def _encode(session: Session, tiles: Tiles, aspect_ratio_id: int, cancel: Cancel) -> Floats:
    [kv] = session.run({'tiles': tiles, 'grid': np.array([aspect_ratio_id], np.int64)}, cancel)
    return kv


def _convert(
    vision: VisionEncoder, language: LanguageModel, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    """The encoder's graph ends in the language model's cross-attention keys and values."""
    text_model, size = checkpoint / 'language_model.model', vision.processor.tile_size
    with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
        tiles = graph.input('tiles', np.uint8, 'count', size, size, 3)
        aspect_ratio_id = graph.input('grid', np.int64, 1)
        x = vision.build(graph, tiles, aspect_ratio_id, checkpoint / 'vision_model')
        x = dense(graph, x, checkpoint / 'multi_modal_projector', vision.output_dim, language.width)
        graph.output('memory', language.cross_attention_kv(graph, x, text_model))
    language.write(folder, text_model, checkpoint / 'language_model.lm_head')
