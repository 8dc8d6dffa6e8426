"""SmolVLM and SmolVLM2 on the Axera NPU, from any of the vendor's packages."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from axvlm_ros.backends.axera import Graph, Loader, Package, find_files, read_torch_tensors
from axvlm_ros.backends.axera.package import family_of
from axvlm_ros.backends.model_files import damaged
from axvlm_ros.engine import Cancel, Floats, LoadJob, Vlm
from axvlm_ros.families.smolvlm.family import SmolVlm
from axvlm_ros.families.smolvlm.processing import ImageProcessor, Tiles

UPSTREAM = 'HuggingFaceTB/SmolVLM2-500M-Video-Instruct'
"""Every size has the same tokenizer."""
LAYER_COUNTS = {49280 * 576: 30, 49280 * 960: 32}
"""By the size of the embedding table, for a package whose config.json is empty."""


def recognises(folder: Path) -> bool:
    return family_of(folder) == 'smolvlm'


def load(job: LoadJob) -> Vlm:
    package = Package(job.folder)
    layers = package.layers(LAYER_COUNTS.get(package.embeddings.size, 0))
    tokenizer = package.tokenizer(job, UPSTREAM)
    patch_files = find_files(job.folder, '*VisionEmbeddings.pkl')
    patches = _PatchEmbedding(patch_files[0]) if patch_files else None
    loader = Loader(job, package, layers, package.encoders)
    [graph] = loader.encoders
    side, preprocess = _input_format(graph, patches)
    encoder = partial(_encode, graph, preprocess, job.options.npu_channel_order == 'bgr')
    processor = ImageProcessor(side, job.options.max_tiles)
    return loader.finish(SmolVlm(tokenizer, encoder, processor, loader.vector_count(graph)))


class _PatchEmbedding:
    """The vision encoder's patch and position embeddings, which one package leaves to the host."""

    def __init__(self, path: Path) -> None:
        try:
            weight, bias, positions = (np.asarray(t, np.float32) for t in read_torch_tensors(path))
            self._patch = math.isqrt(len(weight) // len(bias) // 3)
            self._grid = math.isqrt(len(positions) // len(bias))
            self._weight = weight.reshape(len(bias), 3 * self._patch**2).T
            self._offsets = positions.reshape(self._grid**2, len(bias)) + bias
        except (ValueError, ZeroDivisionError) as error:
            raise damaged(path, f'it is no patch embedding: {error}') from error
        self.side = self._grid * self._patch
        self.shape = self._offsets.shape

    def __call__(self, tiles: Tiles) -> Floats:
        """[tiles, patches, hidden_size]"""
        split = tiles.reshape(len(tiles), self._grid, self._patch, self._grid, self._patch, 3)
        patches = split.transpose(0, 1, 3, 5, 2, 4).reshape(len(tiles), self._grid**2, -1)
        embedded: Floats = (patches.astype(np.float32) / 127.5 - 1) @ self._weight + self._offsets
        return embedded


_Preprocess = Callable[[Tiles], Tiles | Floats]


def _input_format(graph: Graph, patches: _PatchEmbedding | None) -> tuple[int, _Preprocess]:
    """The tile size in pixels, and the function that turns tiles into the graph's input."""
    _, tensor = graph.first_input
    if tensor.dtype == np.uint8 and tensor.shape[2:] == (*tensor.shape[1:2], 3):
        return tensor.shape[1], np.asarray
    if patches and tensor.shape[1:] == patches.shape:
        return patches.side, patches
    raise graph.mismatch(
        f'takes {tensor}: neither square uint8 tiles, '
        'nor patches that embeds/SmolVLMVisionEmbeddings.pkl is there to make'
    )


def _encode(
    graph: Graph, preprocess: _Preprocess, bgr: bool, tiles: Tiles, cancel: Cancel
) -> Floats:
    name, (shape, dtype) = graph.first_input
    vectors = []
    for start in range(0, len(tiles), shape[0]):
        cancel.check()
        part = tiles[start : start + shape[0]]
        batch = np.zeros(shape, dtype)  # The batch size is compiled in.
        batch[: len(part)] = preprocess(part[..., ::-1] if bgr else part)
        encoded = graph.encode({name: batch})
        vectors.append(encoded.reshape(shape[0], -1, encoded.shape[-1])[: len(part)])
    return np.concatenate(vectors)
