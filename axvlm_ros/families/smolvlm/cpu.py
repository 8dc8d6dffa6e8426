"""SmolVLM on the CPU."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.config import Config
from axvlm_ros.backends.onnx.decoder import OnnxDecoder
from axvlm_ros.backends.onnx.graph import Graph
from axvlm_ros.backends.onnx.layers import dense, normalized
from axvlm_ros.backends.onnx.llama import Llama
from axvlm_ros.backends.onnx.session import Session, facts
from axvlm_ros.backends.onnx.siglip import Siglip
from axvlm_ros.engine import Cancel, Floats, Ints, JsonTokenizer, LoadJob, LocalVlm, Options, Vlm
from axvlm_ros.errors import BadRequestError
from axvlm_ros.families.smolvlm.family import SmolVlm
from axvlm_ros.families.smolvlm.tiles import Tiles, Tiling

_ENCODER_FILE = 'encoder.onnx'

_EXACT_LAYERS = {('smolvlm', 960): 6}
"""By model type and language width, the tower's layers that must stay float32 to hold every picture
vector to a cosine of 0.999 (benchmarks/agreement.py). In any other model, all of them do."""


def load(job: LoadJob) -> Vlm:
    config = _read_config(job.folder)
    vision, merge = config['vision_config'], config['scale_factor']
    tower = Siglip.from_config(vision)
    tower = replace(tower, exact_layers=_exact_layers(config, tower, job.options))
    side = _tile_side(job.options.cpu_resolution, vision['image_size'], tower.patch)
    tokenizer = JsonTokenizer(job.folder / 'tokenizer.json')
    recipe = f'smolvlm 2, {tower.exact_layers} exact'
    folder = converted(job, recipe, partial(_convert, config, tower))
    encoder = _Encoder(Session(folder / _ENCODER_FILE, job), tower, merge)
    tiling = Tiling(side, job.options.max_tiles)
    family = SmolVlm(tokenizer, encoder, tiling, tile_tokens=(tower.side // merge) ** 2)
    return LocalVlm(family, OnnxDecoder(folder, job), job.resources, facts(job.options))


def _read_config(folder: Path) -> Config:
    """With the sizes that transformers leaves out where they equal its defaults."""
    config = Config.read(folder / 'config.json')
    config['vision_config'].setdefault('hidden_size', 1152)
    config['vision_config'].setdefault('num_attention_heads', 16)
    config['text_config'].setdefault('num_attention_heads', 32)
    return config


def _tile_side(resolution: int, native: int, step: int) -> int:
    if resolution % step or resolution > native:
        raise BadRequestError(
            f'cpu_resolution is {resolution}; this model takes a multiple of {step} up to {native}.'
        )
    return resolution or native


def _exact_layers(config: Config, tower: Siglip, options: Options) -> int:
    if options.cpu_low_memory:
        return 0
    model = config['model_type'], config['text_config']['hidden_size']
    return _EXACT_LAYERS.get(model, tower.layers)


class _Encoder:
    """Runs the tower a tile at a time, at any resolution.

    A small tile's features are enlarged to the native grid. The language model was trained on that
    many vectors, and given fewer, it says that nothing is there.
    """

    def __init__(self, session: Session, tower: Siglip, merge: int) -> None:
        self._session = session
        self._tower = tower
        self._merge = merge

    def __call__(self, tiles: Tiles, cancel: Cancel) -> Floats:
        count, native, merge = tiles.shape[1] // self._tower.patch, self._tower.side, self._merge
        squares = _nearest(count, native).reshape(-1, merge, native // merge, merge)
        layout = {
            'positions': _nearest(native, count).ravel(),
            'order': squares.swapaxes(1, 2).ravel(),
        }
        runs = (self._session.run({'tile': tile[None], **layout}, cancel) for tile in tiles)
        return np.concatenate([vectors for [vectors] in runs])


def _nearest(old: int, new: int) -> Ints:
    """[new, new]: for each cell of a square grid, the nearest cell of one with side `old`."""
    along = (2 * np.arange(new, dtype=np.int64) + 1) * old // (2 * new)
    return np.asarray(along[:, None] * old + along)


def _convert(config: Config, tower: Siglip, checkpoint: Checkpoint, folder: Path) -> None:
    model = checkpoint / 'model'
    llama = Llama.from_config(config['text_config'])
    merged = tower.width * config['scale_factor'] ** 2
    with Graph(folder / _ENCODER_FILE) as graph:
        tile = graph.input('tile', np.uint8, 1, 'high', 'wide', 3)
        pixels = normalized(graph, tile, mean=[0.5] * 3, std=[0.5] * 3)
        positions = graph.input('positions', np.int64, 'patches')
        features = tower.build(graph, pixels, model / 'vision_model', positions)
        # The pixel shuffle: `order` brings each square of neighbours together, to be one row.
        features = graph.op('Gather', features, graph.input('order', np.int64, 'cells'), axis=1)
        features = graph.op('Reshape', features, [1, -1, merged])
        projection = model / 'connector.modality_projection.proj'
        exact = tower.exact_layers > 0
        vectors = dense(graph, features, projection, merged, llama.width, bias=False, exact=exact)
        graph.output('vectors', vectors)
    head = checkpoint / 'lm_head'
    llama.write(folder, model / 'text_model', head if 'weight' in head else None)
