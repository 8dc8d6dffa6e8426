"""SmolVLM's vision encoder: SigLIP, then the connector (a pixel shuffle and a projection)."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.backends.onnx.layers import dense, normalize_pixels
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.backends.onnx.siglip import Siglip
from axvlm_ros.engine import Cancel, Floats, Ints
from axvlm_ros.families.smolvlm.processing import Tiles

_FLOAT32_LAYERS = {('smolvlm', 960): 6}
"""By model type and text hidden size: the SigLIP layers that must stay float32 to hold every image
embedding to a cosine of 0.999 (benchmarks/agreement.py). In any other model, all of them do."""


class VisionEncoder:
    def __init__(self, config: Config, *, low_memory: bool) -> None:
        siglip = Siglip.from_config(config['vision_config'])
        exact_layers = 0 if low_memory else _float32_layers(config, siglip)
        self.siglip = replace(siglip, exact_layers=exact_layers)
        self._scale_factor: int = config['scale_factor']
        if siglip.side % self._scale_factor:
            raise config.invalid('scale_factor', f"it must divide a side's {siglip.side} patches")
        self.image_seq_len = (siglip.side // self._scale_factor) ** 2

    def write(self, folder: Path, model: Checkpoint, text_hidden_size: int) -> None:
        """Write the graph, which takes one tile of any resolution."""
        shuffled_size = self.siglip.width * self._scale_factor**2
        with GraphBuilder(folder / ENCODER_FILE) as graph:
            tile = graph.input('tile', np.uint8, 1, 'high', 'wide', 3)
            pixels = normalize_pixels(graph, tile, mean=[0.5] * 3, std=[0.5] * 3)
            position_ids = graph.input('positions', np.int64, 'patches')
            x = self.siglip.build(graph, pixels, model / 'vision_model', position_ids)
            # The pixel shuffle: `order` brings together the patches that merge into each token.
            x = graph.op('Gather', x, graph.input('order', np.int64, 'cells'), axis=1)
            x = graph.op('Reshape', x, [1, -1, shuffled_size])
            proj = model / 'connector.modality_projection.proj'
            exact = self.siglip.exact_layers > 0
            x = dense(graph, x, proj, shuffled_size, text_hidden_size, bias=False, exact=exact)
            graph.output('vectors', x)

    def encode(self, session: Session, tiles: Tiles, cancel: Cancel) -> Floats:
        """Run that graph on each tile, to [tiles, image_seq_len, text hidden size].

        A small tile's features are upsampled to the native grid. The language model was trained on
        that many image tokens, and given fewer, it says that nothing is there.
        """
        grid_size, native_size = tiles.shape[1] // self.siglip.patch, self.siglip.side
        scale = self._scale_factor
        blocks = _nearest(grid_size, native_size).reshape(-1, scale, native_size // scale, scale)
        indices = {
            'positions': _nearest(native_size, grid_size).ravel(),
            'order': blocks.swapaxes(1, 2).ravel(),
        }
        runs = (session.run({'tile': tile[None], **indices}, cancel) for tile in tiles)
        return np.concatenate([embeddings for [embeddings] in runs])


def _float32_layers(config: Config, siglip: Siglip) -> int:
    model = config['model_type'], config['text_config']['hidden_size']
    return _FLOAT32_LAYERS.get(model, siglip.layers)


def _nearest(old: int, new: int) -> Ints:
    """The flat indices [new, new] that resize a square grid of side `old` by nearest neighbour."""
    along = (2 * np.arange(new, dtype=np.int64) + 1) * old // (2 * new)
    return np.asarray(along[:, None] * old + along)
