"""VisualGLM on the CPU."""

from __future__ import annotations

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE, ViewEncoder, check_own_resolution
from axvlm_ros.backends.onnx.graph import Graph
from axvlm_ros.backends.onnx.session import facts
from axvlm_ros.engine import Cancel, Floats, LoadJob, LocalVlm, Vlm
from axvlm_ros.errors import ModelError
from axvlm_ros.families.visualglm.blip2 import Blip2
from axvlm_ros.families.visualglm.chatglm import ChatGlm
from axvlm_ros.families.visualglm.family import VisualGlm
from axvlm_ros.families.visualglm.tokenizer import IceTokenizer
from axvlm_ros.frames import Rgb

_LICENCE = 'non-commercial research only'


def load(job: LoadJob) -> Vlm:
    check_own_resolution(job.options, VisualGlm.name)
    config = Config.read(job.folder / 'config.json')
    if not config.get('eva_config'):
        raise ModelError(
            f'{job.folder} holds a ChatGLM other than VisualGLM: its config has no eva_config. '
            'If it takes pictures, run it on an OpenAI-compatible server, and give its URL.'
        )
    eyes, language = Blip2.from_config(config), ChatGlm.from_config(config)
    tokenizer = IceTokenizer(job.folder / 'ice_text.model')
    int8 = job.options.cpu_low_memory
    folder = converted(job, f'visualglm 2, {int8=}', partial(_convert, eyes, language, int8))
    encoder = partial(_encode, ViewEncoder(folder, job), eyes.side)
    family = VisualGlm(tokenizer, encoder, eyes.queries)
    known = facts(job.options) | {'licence': _LICENCE}
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, known)


def _encode(encoder: ViewEncoder, side: int, picture: Rgb, cancel: Cancel) -> Floats:
    stretched = Image.fromarray(picture).resize((side, side), Image.Resampling.BICUBIC)
    return encoder(np.asarray(stretched), cancel)


def _convert(
    eyes: Blip2, language: ChatGlm, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    with Graph(folder / ENCODER_FILE, int8=int8) as graph:
        view = graph.input('view', np.uint8, 1, eyes.side, eyes.side, 3)
        graph.output('vectors', eyes.build(graph, view, checkpoint / 'image_encoder'))
    language.write(folder, checkpoint)
