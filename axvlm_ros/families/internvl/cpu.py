"""InternVL3 and InternVL3.5 on the CPU, from transformers' checkpoints or OpenGVLab's own."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from axvlm_ros.backends.config import Config, require_normalization
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import OnnxEncoder, require_native_resolution
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import LoadJob, LocalVlm, Vlm
from axvlm_ros.families.internvl.config import read_config
from axvlm_ros.families.internvl.family import InternVl
from axvlm_ros.families.internvl.processing import MEAN, STD, ImageProcessor
from axvlm_ros.families.internvl.vision_encoder import VisionEncoder


def check(folder: Path) -> None:
    """Refuse another network from its configs alone, before its weights are downloaded."""
    config = read_config(folder)
    rotary.require_unscaled(config, config['text_config'])
    require_normalization(folder, MEAN, STD)
    VisionEncoder(config)
    _language_model(config['text_config'])


def load(job: LoadJob) -> Vlm:
    require_native_resolution(job.options, InternVl.name)
    check(job.folder)
    config = read_config(job.folder)
    vision, int8 = VisionEncoder(config), job.options.cpu_low_memory
    tokenizer = TokenizerFile(job.folder / 'tokenizer.json')
    folder = converted(job, f'internvl 1, {int8=}', partial(_convert, config, vision, int8))
    processor = ImageProcessor(vision.image_size, job.options.max_tiles)
    family = InternVl(tokenizer, OnnxEncoder(folder, job), processor, vision.image_seq_len)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _language_model(text: Config) -> Llama:
    if text['model_type'] == 'qwen3':
        return Llama.from_config(text, qk_norm=True)
    return Llama.from_config(text, qkv_bias=True)


def _convert(
    config: Config, vision: VisionEncoder, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    model = checkpoint
    body, head = checkpoint / 'language_model.model', checkpoint / 'language_model.lm_head'
    if 'model.language_model.norm.weight' in checkpoint:
        # transformers renames the hub's tensors as it loads them, and trainers may save them so.
        model = checkpoint / 'model'
        body, head = model / 'language_model', checkpoint / 'lm_head'
    text = config['text_config']
    may_be_tied = config.get('tie_word_embeddings') or text.get('tie_word_embeddings', True)
    language = _language_model(text)
    vision.write(folder, model, int8=int8)
    language.write(folder, body, None if may_be_tied and 'weight' not in head else head)
