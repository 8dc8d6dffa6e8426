"""What the descendants of CLIP's tower share: its pixel statistics, patches and class token."""

from __future__ import annotations

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import normalized

MEAN = (0.48145466, 0.4578275, 0.40821073)
STD = (0.26862954, 0.26130258, 0.27577711)


def patches(graph: Graph, tiles: Value, kernel: Tensor, bias: Tensor | None = None) -> Value:
    """uint8 tiles [batch, side, side, 3] to one vector a patch, [batch, patches, width]."""
    pixels = normalized(graph, tiles, MEAN, STD)
    grid = graph.op('Conv', pixels, kernel, bias, strides=kernel.shape[2:])
    return graph.op('Transpose', graph.op('Reshape', grid, [0, 0, -1]), perm=[0, 2, 1])
