"""Cheers on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import OnnxEncoder, require_native_resolution
from axvlm_ros.backends.onnx.llama import lm_head
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import LoadJob, LocalVlm, Vlm
from axvlm_ros.families.cheers import language_model
from axvlm_ros.families.cheers.family import Cheers
from axvlm_ros.families.cheers.processing import APPENDED_MARKERS
from axvlm_ros.families.cheers.vision_encoder import VisionEncoder


def check(folder: Path) -> None:
    config = Config.read(folder / 'config.json')
    rotary.require_unscaled(config, config['text_config'])
    VisionEncoder(config)
    language_model.from_config(config)


def load(job: LoadJob) -> Vlm:
    require_native_resolution(job.options, Cheers.name)
    check(job.folder)
    config = Config.read(job.folder / 'config.json')
    vision = VisionEncoder(config)
    tokenizer = TokenizerFile(job.folder / 'tokenizer.json', APPENDED_MARKERS)
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'cheers 1, {int8=}', partial(_convert, config, vision, int8))
    family = Cheers(tokenizer, OnnxEncoder(folder, job), vision.image_size, vision.image_seq_len)
    job.options.warn_if_tiled(Cheers.name)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _convert(
    config: Config, vision: VisionEncoder, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    vision.write(folder, checkpoint / 'model', int8=int8)
    head = lm_head(checkpoint / 'lm_head', config, config['text_config'])
    language_model.from_config(config).write(folder, checkpoint / 'model.language_model', head)
