"""Qwen3-VL on the CPU."""

from __future__ import annotations

from pathlib import Path

from axvlm_ros.backends.config import Config, require_normalization
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import OnnxEncoder
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import LoadJob, LocalVlm, Vlm
from axvlm_ros.errors import BadRequestError, spelled
from axvlm_ros.families.qwen3_vl.config import UPSTREAM, check_instruct, check_network
from axvlm_ros.families.qwen3_vl.family import Qwen3Vl
from axvlm_ros.families.qwen3_vl.processing import TOKEN_SIZE, ImageProcessor
from axvlm_ros.families.qwen3_vl.vision_encoder import VisionEncoder

DEFAULT_RESOLUTION = 384
"""That of the usual encoder on the NPU, so that a laptop sees what the robot does."""
MAX_RESOLUTION = 1024


def check(folder: Path) -> None:
    """Refuse what the small files show to be another model, before its weights download."""
    check_instruct(folder, UPSTREAM)
    config = Config.read(folder / 'config.json')
    check_network(folder, config)
    rotary.require_unscaled(config, config['text_config'])
    require_normalization(folder, [0.5] * 3, [0.5] * 3)
    VisionEncoder(config['vision_config'])
    _language_model(config)


def load(job: LoadJob) -> Vlm:
    processor = _processor(job.options.cpu_resolution or DEFAULT_RESOLUTION)
    check(job.folder)
    config = Config.read(job.folder / 'config.json')
    job.options.warn_if_tiled(Qwen3Vl.name)
    vision, language = VisionEncoder(config['vision_config']), _language_model(config)
    tokenizer = TokenizerFile(job.folder / 'tokenizer.json')
    int8, tied = job.options.cpu_low_memory, config.get('tie_word_embeddings', False)

    def convert(checkpoint: Checkpoint, folder: Path) -> None:
        vision.write(folder, checkpoint / 'model.visual', int8=int8)
        lm_head = None if tied and 'lm_head.weight' not in checkpoint else checkpoint / 'lm_head'
        language.write(folder, checkpoint / 'model.language_model', lm_head)

    folder = converted(job, f'qwen3_vl 1, {int8=}', convert)
    encoder, sizes = OnnxEncoder(folder, job), vision.size_inputs(processor)
    family = Qwen3Vl(
        tokenizer, lambda patches, cancel: encoder(patches, cancel, **sizes), processor
    )
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _processor(resolution: int) -> ImageProcessor:
    if resolution % TOKEN_SIZE or resolution > MAX_RESOLUTION:
        raise BadRequestError(
            f'{spelled("cpu_resolution")} is {resolution}; {Qwen3Vl.name} takes a multiple of '
            f'{TOKEN_SIZE} up to {MAX_RESOLUTION}.'
        )
    return ImageProcessor(resolution, resolution)


def _language_model(config: Config) -> Llama:
    deepstack = len(config['vision_config']['deepstack_visual_indexes'])
    text = config['text_config'].with_defaults(rope_theta=500000.0)
    return Llama.from_config(text, mrope=True, qk_norm=True, deepstack=deepstack)
