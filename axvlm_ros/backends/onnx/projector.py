"""The multimodal projector: from a vision encoder's features to the language model's embeddings."""

from __future__ import annotations

from dataclasses import dataclass

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import dense
from axvlm_ros.backends.onnx.siglip import Siglip


@dataclass(frozen=True)
class Projector:
    """Concatenates each `merge` x `merge` patches (a pixel shuffle) for a two-layer GELU MLP."""

    tower: Siglip
    """The vision encoder whose features it takes."""
    merge: int
    hidden: int
    """The MLP's `intermediate_size`."""
    outputs: int
    """The language model's `hidden_size`."""
    channel_major: bool = False
    """Whether a merged vector is ordered by channel, as `unfold` does, and not by patch."""

    @property
    def side(self) -> int:
        """Output tokens along one side. The grid is zero-padded at the right and the bottom."""
        return -(-self.tower.side // self.merge)

    def build(self, graph: GraphBuilder, features: Value, weights: Checkpoint) -> Value:
        """One image's features to [1, side * side, outputs], by the layers named `0` and `2`."""
        patches, hidden_size, merge = self.tower.side, self.tower.width, self.merge
        padding, merged_size = self.side * merge - patches, hidden_size * merge**2
        grid = graph.op('Reshape', features, [patches, patches, hidden_size])
        grid = graph.op('Pad', grid, [0, 0, 0, padding, padding, 0])
        grid = graph.op('Reshape', grid, [self.side, merge, self.side, merge, hidden_size])
        perm = [0, 2, 4, 1, 3] if self.channel_major else [0, 2, 1, 3, 4]
        x = graph.op('Reshape', graph.op('Transpose', grid, perm=perm), [1, -1, merged_size])
        x = graph.op('Gelu', dense(graph, x, weights / '0', merged_size, self.hidden))
        return dense(graph, x, weights / '2', self.hidden, self.outputs)
