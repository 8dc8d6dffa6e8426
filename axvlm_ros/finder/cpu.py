"""SigLIP 2's two towers on ONNX Runtime."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config, require_normalization
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.cache import converted
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import attention, dense, linear, normalize_pixels
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.backends.onnx.siglip import Siglip, SiglipNames
from axvlm_ros.backends.tokenizer_file import check_vocabulary
from axvlm_ros.engine import Cancel, Floats, LoadJob
from axvlm_ros.engine.options import DEFAULT_FINDER
from axvlm_ros.errors import ModelError
from axvlm_ros.finder.processing import SiglipTokenizer, normalised, resize
from axvlm_ros.frames import Rgb

_TEXT_FILE = 'text.onnx'
_BASE_SIZES = {'patch_size': 16, 'image_size': 224}  # transformers omits them, as its defaults.


class CpuSiglip:
    """Every vector that it gives has unit length."""

    def __init__(self, job: LoadJob) -> None:
        self._folder, config = job.folder, read_config(job.folder)
        text_config = config['text_config']
        vision, text = _towers(config)
        text = replace(text, names=SiglipNames(final_norm='final_layer_norm'))
        length = text_config.get('max_position_embeddings', 64)
        self._tokenizer = SiglipTokenizer(job.folder / 'tokenizer.json', length)
        self._side, self._grid = vision.side * vision.patch, vision.side

        int8 = job.options.cpu_low_memory
        folder = converted(job, f'siglip 1, int8 {int8}', partial(_convert, vision, text, int8))
        self._vision = Session(folder / ENCODER_FILE, job)
        self._text = Session(folder / _TEXT_FILE, job)

        # The token table is half of the model, and stays on disk: a sentence reads a few rows.
        checkpoint = Checkpoint.open(job.folder)
        embeddings = checkpoint / 'text_model.embeddings'
        vocab_size = text_config.get('vocab_size', 32000)
        self._tokens = embeddings.tensor('token_embedding.weight', vocab_size, text.width)
        self._positions = embeddings.floats('position_embedding.weight', length, text.width)
        self.name = f'siglip-{_fingerprint(checkpoint)}'

    def embed_picture(self, picture: Rgb, cancel: Cancel) -> Floats:
        return np.array(self._encode(picture, cancel)[0])

    def embed_patches(self, picture: Rgb, cancel: Cancel) -> Floats:
        """[rows, columns, hidden_size]: the vector that each patch gives if it is pooled alone."""
        return self._encode(picture, cancel)[1:].reshape(self._grid, self._grid, -1)

    def embed_sentence(self, sentence: str, cancel: Cancel) -> Floats:
        ids = self._tokenizer.encode(sentence)
        check_vocabulary(ids.tolist(), len(self._tokens), self._folder)
        embedded = self._tokens[ids] + self._positions
        [vector] = self._text.run({'embeddings': embedded.astype(np.float32)[None]}, cancel)
        return self._normalised(vector.ravel())

    def _encode(self, picture: Rgb, cancel: Cancel) -> Floats:
        [vectors] = self._vision.run({'picture': resize(picture, self._side)[None]}, cancel)
        return self._normalised(vectors[0])

    def _normalised(self, vectors: Floats) -> Floats:
        """NaN would match nothing, and so pass for "not there"."""
        if not np.isfinite(vectors).all():
            raise ModelError(
                f'The weights in {self._folder} give NaN or infinite vectors. Download them again.'
            )
        return normalised(vectors)


def read_config(folder: Path) -> Config:
    config = Config.read(folder / 'config.json')
    if (model_type := config.get('model_type')) != 'siglip':
        raise ModelError(
            f'{folder} holds a model of type {model_type!r}. The finder takes a SigLIP 2 of fixed '
            f'resolution, such as {DEFAULT_FINDER}.'
        )
    config['vision_config'].require(vision_use_head=True)
    rotary.require_unscaled(config)
    require_normalization(folder, [0.5] * 3, [0.5] * 3)
    _towers(config)
    return config


def _towers(config: Config) -> list[Siglip]:
    towers = config['vision_config'], config['text_config']
    return [Siglip.from_config(tower.with_defaults(**_BASE_SIZES)) for tower in towers]


def _fingerprint(checkpoint: Checkpoint) -> str:
    """A hash of the start of every tensor, which tells weights apart without reading them all."""
    digest = hashlib.sha256()
    for name, info in sorted(checkpoint.tensors.items()):
        digest.update(checkpoint.tensor(name, *info.shape).ravel()[:256].tobytes())
    return digest.hexdigest()[:16]


def _convert(
    vision: Siglip, text: Siglip, int8: bool, checkpoint: Checkpoint, folder: Path
) -> None:
    with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
        weights, side = checkpoint / 'vision_model', vision.side * vision.patch
        picture = graph.input('picture', np.uint8, 1, side, side, 3)
        states = vision.build(
            graph, normalize_pixels(graph, picture, [0.5] * 3, [0.5] * 3), weights
        )
        graph.output('vectors', _pool(graph, vision, states, weights / 'head'))
    with GraphBuilder(folder / _TEXT_FILE, int8=int8) as graph:
        weights = checkpoint / 'text_model'
        embeddings = graph.input('embeddings', np.float32, 1, 'tokens', text.width)
        last = graph.op('Gather', text.encode(graph, embeddings, weights), [-1], axis=1)
        graph.output('vector', dense(graph, last, weights / 'head', text.width, vision.width))


def _pool(graph: GraphBuilder, vision: Siglip, states: Value, head: Checkpoint) -> Value:
    """The attention-pooling head: over all the patches in row 0, then over each patch alone.

    Attention over one patch gives just that patch's value, so the other rows cost little.
    """
    size = vision.width
    weights = np.split(head.floats('attention.in_proj_weight', 3 * size, size), 3)
    biases = np.split(head.floats('attention.in_proj_bias', 3 * size), 3)
    query = graph.constant(head.floats('probe', 1, 1, size) @ weights[0].T + biases[0])
    keys, values = (linear(graph, states, weights[i], biases[i]) for i in (1, 2))
    x = graph.op('Concat', attention(graph, query, keys, values, vision.heads), values, axis=1)
    x = dense(graph, x, head / 'attention.out_proj', size, size)
    pooler = replace(vision, names=SiglipNames(mlp_norm='layernorm'))
    return graph.op('Add', x, pooler.feed_forward(graph, x, head))
