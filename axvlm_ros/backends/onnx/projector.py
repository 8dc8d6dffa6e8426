"""The projector that merges neighbouring patches and carries them to the language model's width."""

from __future__ import annotations

from dataclasses import dataclass

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import dense
from axvlm_ros.backends.onnx.siglip import Siglip


@dataclass(frozen=True)
class Projector:
    """Joins each square of `merge` x `merge` patches into one row, for a two-layer GELU network."""

    tower: Siglip
    merge: int
    hidden: int
    outputs: int
    channel_major: bool = False
    """Whether a joined row runs channel by channel, and not patch by patch."""

    @property
    def side(self) -> int:
        """The squares along one side. Zeros fill those that overhang the right and the bottom."""
        return -(-self.tower.side // self.merge)

    def build(self, graph: Graph, features: Value, weights: Checkpoint) -> Value:
        """One view's features to [1, side * side, outputs], by the layers named `0` and `2`."""
        patches, width, merge = self.tower.side, self.tower.width, self.merge
        overhang, joined = self.side * merge - patches, width * merge**2
        grid = graph.op('Reshape', features, [patches, patches, width])
        grid = graph.op('Pad', grid, [0, 0, 0, overhang, overhang, 0])
        grid = graph.op('Reshape', grid, [self.side, merge, self.side, merge, width])
        order = [0, 2, 4, 1, 3] if self.channel_major else [0, 2, 1, 3, 4]
        rows = graph.op('Reshape', graph.op('Transpose', grid, perm=order), [1, -1, joined])
        rows = graph.op('Gelu', dense(graph, rows, weights / '0', joined, self.hidden))
        return dense(graph, rows, weights / '2', self.hidden, self.outputs)
