"""VisualGLM on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import OnnxEncoder, require_native_resolution
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.engine import Cancel, Floats, LoadJob, LocalVlm, Vlm
from axvlm_ros.errors import ModelError
from axvlm_ros.families.visualglm.family import VisualGlm
from axvlm_ros.families.visualglm.language_model import LanguageModel
from axvlm_ros.families.visualglm.processing import preprocess
from axvlm_ros.families.visualglm.tokenizer import IceTokenizer
from axvlm_ros.families.visualglm.vision_encoder import VisionEncoder
from axvlm_ros.frames import Rgb

_LICENCE = 'non-commercial research only'


def check(folder: Path) -> None:
    config = Config.read(folder / 'config.json')
    if not config.get('eva_config'):
        raise ModelError(
            f'{folder} holds a ChatGLM other than VisualGLM: its config has no eva_config. '
            'If it takes pictures, run it on an OpenAI-compatible server, and give its URL.'
        )
    VisionEncoder.from_config(config)
    LanguageModel.from_config(config)


def load(job: LoadJob) -> Vlm:
    require_native_resolution(job.options, VisualGlm.name)
    check(job.folder)
    config = Config.read(job.folder / 'config.json')
    vision, language = VisionEncoder.from_config(config), LanguageModel.from_config(config)
    tokenizer = IceTokenizer(job.folder / 'ice_text.model')
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'visualglm 2, {int8=}', partial(_convert, vision, language, int8))
    encoder = partial(_encode, OnnxEncoder(folder, job), vision.image_size)
    family = VisualGlm(tokenizer, encoder, vision.num_queries)
    model_facts = facts(job.options) | {'licence': _LICENCE}
    job.options.warn_if_tiled(VisualGlm.name)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, model_facts)


def _encode(encoder: OnnxEncoder, image_size: int, picture: Rgb, cancel: Cancel) -> Floats:
    return encoder(preprocess(picture, image_size), cancel)


def _convert(
    vision: VisionEncoder, language: LanguageModel, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    vision.write(folder, checkpoint / 'image_encoder', int8=int8)
    language.write(folder, checkpoint)
