"""DeepSeek-VL2's vision encoder: timm's SigLIP, then a projector that downsamples."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from axvlm_ros.backends.config import Config
from axvlm_ros.backends.onnx import rotary
from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.encoder import ENCODER_FILE
from axvlm_ros.backends.onnx.graph import GraphBuilder
from axvlm_ros.backends.onnx.layers import normalize_pixels
from axvlm_ros.backends.onnx.projector import Projector
from axvlm_ros.backends.onnx.siglip import Siglip, SiglipNames

_TIMM_NAMES = SiglipNames(
    patches='patch_embed.proj',
    positions='pos_embed',
    positions_batched=True,
    layers='blocks',
    attention_norm='norm1',
    qkv=('attn.qkv',),
    attention_out='attn.proj',
    mlp_norm='norm2',
    final_norm='norm',
)


class VisionEncoder:
    """From a config.json that omits whatever has its default value."""

    def __init__(self, config: Config) -> None:
        vision = config['vision_config'].with_defaults(heads=16, image_size=384)
        projector = config['projector_config']
        vision.require_multiple('width', 'heads')
        rotary.require_unscaled(vision)
        self.image_size: int = vision['image_size']
        """It is no multiple of the patch size: the last few pixels are ignored."""
        siglip = Siglip(
            width=vision['width'],
            layers=vision['layers'],
            heads=vision['heads'],
            mlp=int(vision['width'] * vision['mlp_ratio']),
            patch=vision['patch_size'],
            side=self.image_size // vision['patch_size'],
            names=_TIMM_NAMES,
        )
        text_hidden_size = config['language_config']['hidden_size']
        self._projector = Projector(
            siglip,
            merge=projector.get('downsample_ratio', 2),
            hidden=int(text_hidden_size * projector.get('mlp_ratio', 1)),
            outputs=text_hidden_size,
            channel_major=True,
        )
        self.tokens_per_side = self._projector.side

    def write(self, folder: Path, checkpoint: Checkpoint, *, int8: bool) -> None:
        """Write the graph that `OnnxEncoder` loads."""
        projector, size = self._projector, self.image_size
        with GraphBuilder(folder / ENCODER_FILE, int8=int8) as graph:
            tile = graph.input('view', np.uint8, 1, size, size, 3)
            pixels = normalize_pixels(graph, tile, mean=[0.5] * 3, std=[0.5] * 3)
            x = projector.tower.build(graph, pixels, checkpoint / 'vision')
            graph.output('vectors', projector.build(graph, x, checkpoint / 'projector.layers'))
