"""MiniCPM-V 4.0 on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from axvlm_ros.backends.config import Config, require_normalization
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import OnnxEncoder, require_native_resolution
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.backends.tokenizer_file import TokenizerFile
from axvlm_ros.engine import LoadJob, LocalVlm, Vlm
from axvlm_ros.errors import ModelError
from axvlm_ros.families.minicpmv.family import MiniCpmV
from axvlm_ros.families.minicpmv.processing import ImageProcessor
from axvlm_ros.families.minicpmv.vision_encoder import VisionEncoder


def load(job: LoadJob) -> Vlm:
    require_native_resolution(job.options, MiniCpmV.name)
    check(job.folder)
    config = Config.read(job.folder / 'config.json')
    vision, tokenizer = VisionEncoder(config), TokenizerFile(job.folder / 'tokenizer.json')
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'minicpmv 1, {int8=}', partial(_convert, config, vision, int8))
    encoder = partial(vision.encode, OnnxEncoder(folder, job))
    processor = ImageProcessor.from_config(config, job.options.max_tiles)
    family = MiniCpmV(tokenizer, processor, encoder, vision.resampler.num_queries)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def check(folder: Path) -> None:
    """Other versions share the `model_type` and most tensor names, but not the network."""
    config = Config.read(folder / 'config.json')
    if (version := config.get('version', '2.0 or earlier')) != 4:
        raise ModelError(
            f'{folder} holds MiniCPM-V {version}, and the CPU runs only 4.0. '
            'Use openbmb/MiniCPM-V-4, or run this one on a server and give its URL.'
        )
    config.require(drop_vision_last_layer=False, use_image_id=True, slice_mode=True)
    require_normalization(folder, [0.5] * 3, [0.5] * 3)
    VisionEncoder(config)
    ImageProcessor.from_config(config, max_tiles=0)
    Llama.from_config(config)


def _convert(
    config: Config, vision: VisionEncoder, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    vision.write(folder, checkpoint, int8=int8)
    llm = checkpoint / 'llm'
    Llama.from_config(config).write(folder, llm / 'model', llm / 'lm_head')
