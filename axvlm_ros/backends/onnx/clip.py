"""What CLIP-style vision encoders share: the pixel statistics and the patch embedding."""

from __future__ import annotations

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import normalize_pixels

MEAN = (0.48145466, 0.4578275, 0.40821073)
STD = (0.26862954, 0.26130258, 0.27577711)


def patch_embeddings(
    graph: GraphBuilder, images: Value, kernel: Tensor, bias: Tensor | None = None
) -> Value:
    """Normalise and embed uint8 [batch, size, size, 3], to [batch, patches, hidden_size]."""
    pixels = normalize_pixels(graph, images, MEAN, STD)
    grid = graph.op('Conv', pixels, kernel, bias, strides=kernel.shape[2:])
    return graph.op('Transpose', graph.op('Reshape', grid, [0, 0, -1]), perm=[0, 2, 1])
