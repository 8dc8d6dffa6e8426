"""SmolVLM on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from axvlm_ros.backends.config import Config, require_normalization
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.llama import Llama, lm_head
from axvlm_ros.backends.onnx.session import Session, facts
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import LoadJob, LocalVlm, Vlm
from axvlm_ros.errors import BadRequestError, spelled
from axvlm_ros.families.smolvlm.family import SmolVlm
from axvlm_ros.families.smolvlm.processing import ImageProcessor
from axvlm_ros.families.smolvlm.vision_encoder import VisionEncoder


def check(folder: Path) -> None:
    config = _read_config(folder)
    config['text_config'].require(model_type='llama')
    rotary.require_unscaled(config, config['text_config'])
    require_normalization(folder, [0.5] * 3, [0.5] * 3)
    VisionEncoder(config, low_memory=False)
    Llama.from_config(config['text_config'])


def load(job: LoadJob) -> Vlm:
    check(job.folder)
    config = _read_config(job.folder)
    vision = VisionEncoder(config, low_memory=job.options.cpu_low_memory)
    native_size = config['vision_config']['image_size']
    tile_size = _tile_size(job.options.cpu_resolution, native_size, vision.siglip.patch)
    tokenizer = TokenizerFile(job.folder / 'tokenizer.json')
    recipe = f'smolvlm 2, {vision.siglip.exact_layers} exact'
    folder = converted(job, recipe, partial(_convert, config, vision))
    encoder = partial(vision.encode, Session(folder / ENCODER_FILE, job))
    processor = ImageProcessor(tile_size, job.options.max_tiles)
    family = SmolVlm(tokenizer, encoder, processor, vision.image_seq_len)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _read_config(folder: Path) -> Config:
    """The config, with the sizes that transformers omits where they equal its defaults."""
    config = Config.read(folder / 'config.json')
    config['vision_config'].setdefault('hidden_size', 1152)
    config['vision_config'].setdefault('num_attention_heads', 16)
    config['text_config'].setdefault('num_attention_heads', 32)
    return config


def _tile_size(resolution: int, native_size: int, patch_size: int) -> int:
    if resolution % patch_size or resolution > native_size:
        raise BadRequestError(
            f'{spelled("cpu_resolution")} is {resolution}; this model takes a multiple of '
            f'{patch_size} up to {native_size}.'
        )
    return resolution or native_size


def _convert(config: Config, vision: VisionEncoder, checkpoint: Checkpoint, folder: Path) -> None:
    model, head = (
        checkpoint / 'model',
        lm_head(checkpoint / 'lm_head', config, config['text_config']),
    )
    language = Llama.from_config(config['text_config'])
    vision.write(folder, model, language.width)
    language.write(folder, model / 'text_model', head)
