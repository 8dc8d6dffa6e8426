"""Cheers' vision encoder: a VAE's reconstruction of the picture, then SigLIP and a projector."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.convolution import FeatureMap
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.backends.onnx.layers import layer_norm, normalize_pixels
from axvlm_ros.backends.onnx.projector import Projector
from axvlm_ros.backends.onnx.siglip import Siglip
from axvlm_ros.families.cheers import vae

_MERGE_SIZE = 2


class VisionEncoder:
    def __init__(self, config: Config) -> None:
        siglip = Siglip.from_config(config['vision_representation_config'])
        text_hidden_size = config['text_config']['hidden_size']
        self._config = config
        self._projector = Projector(
            siglip, _MERGE_SIZE, siglip.width * _MERGE_SIZE**2, text_hidden_size
        )
        self.image_size = siglip.side * siglip.patch
        self.image_seq_len = self._projector.side**2

    def write(self, folder: Path, model: Checkpoint, *, int8: bool) -> None:
        """Write the graph that `OnnxEncoder` loads."""
        siglip, size = self._projector.tower, self.image_size
        with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
            image = graph.input('view', np.uint8, 1, size, size, 3)
            pixels = normalize_pixels(graph, image, mean=[0.0] * 3, std=[1.0] * 3)
            decoded = vae.reconstruct(FeatureMap(graph, pixels, 3, size), self._config, model)
            x = siglip.build(graph, decoded.value, model / 'vision_representation')
            x = layer_norm(graph, x, model / 'und_projector.layernorm', siglip.width, 1e-5)
            graph.output('vectors', self._projector.build(graph, x, model / 'und_projector.mlp'))
