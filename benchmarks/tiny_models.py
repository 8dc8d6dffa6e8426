"""A tiny random model of each family and package layout, with every kind of file that is read."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece

import axvlm_ros
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.engine import Cancel, Options
from axvlm_ros.families import CPU_FAMILIES
from axvlm_ros.finder.siglip_finder import SiglipFinder
from test.families import tiny, tiny_internvl, tiny_mllama
from test.finder.tiny import write_tiny_siglip
from test.simulator import packages, qwen3_vl_packages

PICTURE = tiny.pattern(64, 48)
QUESTION = 'Is the door open?'
SCHEMA = {'type': 'array', 'items': {'type': 'boolean'}, 'maxItems': 1}


@dataclass(frozen=True)
class TinyModel:
    folder: Path
    options: dict[str, Any] = field(default_factory=dict)
    is_finder: bool = False
    on_npu: bool = False

    def run(self, folder: Path, with_grammar: bool = False) -> list[float]:
        """Load it from `folder`, and give numbers that depend on all its parts."""
        options = self.options | {'cpu_threads': 1}
        if self.is_finder:
            finder = SiglipFinder(Options(finder_model=str(folder), **options))
            try:
                picture = finder.embed_picture(PICTURE, Cancel())
                return [*picture, *finder.embed_text('cup', Cancel())]
            finally:
                finder.close()
        audio = [np.ones(4000, np.float32)] if (folder / 'audio_encoder.onnx').exists() else []
        with axvlm_ros.load(folder, **options) as vlm:
            if with_grammar:
                vlm.ask(None, QUESTION, json_schema=SCHEMA, max_tokens=32)
            vlm.ask(None, QUESTION, audio=audio, max_tokens=2)
            return vlm.check(PICTURE, [QUESTION])


def checkpoint(root: Path, family: str) -> TinyModel:
    folder = root / family
    import_module(f'test.families.tiny_{family}').write(folder)
    if family == 'smolvlm':
        scaling = {'image_mean': [0.5] * 3, 'image_std': [0.5] * 3, 'rescale_factor': 1 / 255}
        (folder / 'preprocessor_config.json').write_text(json.dumps(scaling | {'do_rescale': True}))
        (folder / 'processor_config.json').write_text(json.dumps({'image_processor': scaling}))
        (folder / 'generation_config.json').write_text('{"eos_token_id": [2], "do_sample": false}')
    if family == 'qwen3_vl':
        (folder / 'chat_template.jinja').write_text("{{ '<|im_start|>assistant\\n' }}")
    if family == 'mllama':
        with GraphBuilder(folder / 'audio_encoder.onnx') as graph:
            features = graph.input('input_features', np.float32, 1, 'steps', 160)
            graph.output('tokens', graph.op('Slice', features, [0], [tiny_mllama.HIDDEN_SIZE], [2]))
        (folder / 'audio_encoder.weights').unlink()
    return TinyModel(folder)


def all_models(root: Path) -> Iterator[TinyModel]:
    yield from (checkpoint(root, family) for family in sorted(set(CPU_FAMILIES.values())))
    tiny_internvl.write(root / 'internvl_chat', 'qwen2', tiny_internvl.save_chat)
    yield TinyModel(root / 'internvl_chat')
    yield from _finders(root)
    yield from _packages(root)


def _finders(root: Path) -> Iterator[TinyModel]:
    write_tiny_siglip(root / 'siglip')
    yield TinyModel(root / 'siglip', is_finder=True)
    folder = shutil.copytree(root / 'siglip', root / 'siglip_sentencepiece')
    with (folder / 'tokenizer.model').open('wb') as file:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(['a photo of a cup.', QUESTION]),
            model_writer=file,
            vocab_size=60,
            hard_vocab_limit=False,
            pad_id=3,
            minloglevel=2,
            num_threads=1,
        )
    yield TinyModel(folder, is_finder=True)


def _packages(root: Path) -> Iterator[TinyModel]:
    """A package with no tokenizer is given one, so that nothing is downloaded."""
    minicpm = packages.minicpmv(root / 'npu_minicpmv', root / 'minicpmv', packages.Build())
    yield TinyModel(minicpm, on_npu=True)
    yield TinyModel(packages.smolvlm2_python(root / 'npu_smolvlm', root / 'smolvlm'), on_npu=True)
    qwen = qwen3_vl_packages.int4(root / 'npu_qwen3_vl', root / 'qwen3_vl')
    yield TinyModel(qwen, {'tokenizer': str(root / 'qwen3_vl')}, on_npu=True)
