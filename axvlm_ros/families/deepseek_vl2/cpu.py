"""DeepSeek-VL2-Tiny on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config, require_normalization
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import OnnxEncoder, require_native_resolution
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import LoadJob, LocalVlm, Vlm
from axvlm_ros.families.deepseek_vl2.config import check_is_tiny
from axvlm_ros.families.deepseek_vl2.family import APPENDED_MARKERS, DeepseekVl2
from axvlm_ros.families.deepseek_vl2.language_model import LanguageModel
from axvlm_ros.families.deepseek_vl2.processing import ImageProcessor
from axvlm_ros.families.deepseek_vl2.vision_encoder import VisionEncoder

_SEPARATORS_FILE = 'separators.npy'


def check(folder: Path) -> None:
    config = Config.read(folder / 'config.json')
    check_is_tiny(config)
    rotary.require_unscaled(config, config['language_config'])
    require_normalization(folder, [0.5] * 3, [0.5] * 3)
    side = VisionEncoder(config).image_size
    if np.remainder(config['candidate_resolutions'], side).any():
        raise config.invalid('candidate_resolutions', f'they must be multiples of {side}')
    LanguageModel.from_language_config(config['language_config'])


def load(job: LoadJob) -> Vlm:
    require_native_resolution(job.options, DeepseekVl2.name)
    check(job.folder)
    config = Config.read(job.folder / 'config.json')
    vision, resolutions = VisionEncoder(config), config['candidate_resolutions']
    processor = ImageProcessor(
        resolutions, vision.image_size, vision.tokens_per_side, job.options.max_tiles
    )
    tokenizer = TokenizerFile(job.folder / 'tokenizer.json', APPENDED_MARKERS)
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'deepseek_vl2 1, {int8=}', partial(_convert, config, vision, int8))
    encoder = OnnxEncoder(folder, job)
    family = DeepseekVl2(tokenizer, encoder, processor, np.load(folder / _SEPARATORS_FILE))
    decoder = OnnxDecoder(folder, job, row_cost=0.5)  # Each token reads experts of its own.
    return LocalVlm(family, decoder, job.resources, facts(job.options))


def _convert(
    config: Config, vision: VisionEncoder, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    language = LanguageModel.from_language_config(config['language_config'])
    vision.write(folder, checkpoint, int8=int8)
    names = 'image_newline', 'view_seperator'  # Spelt so in the weights.
    np.save(folder / _SEPARATORS_FILE, [checkpoint.floats(name, language.width) for name in names])
    language.write(folder, checkpoint / 'language.model', checkpoint / 'language.lm_head')
