"""The blocks of a convolutional autoencoder, on feature maps that know their own shape."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.graph import Graph, Operand, Value
from axvlm_ros.backends.onnx.layers import attention, silu

_GROUPS = 32
_EPS = 1e-6


@dataclass(frozen=True)
class FeatureMap:
    """A value [1, channels, side, side] in a graph. Each method adds a layer after it."""

    graph: Graph
    value: Value
    channels: int
    side: int

    def convolved(self, weights: Checkpoint, outputs: int, size: int = 3) -> FeatureMap:
        """A convolution with a bias, padded to keep the side."""
        result = self._conv(weights, outputs, size, pads=[size // 2] * 4)
        return replace(result, channels=outputs)

    def halved(self, weights: Checkpoint) -> FeatureMap:
        """A convolution of stride 2, padded only at the right and the bottom."""
        result = self._conv(weights, self.channels, 3, pads=[0, 0, 1, 1], strides=[2, 2])
        return replace(result, side=self.side // 2)

    def doubled(self, weights: Checkpoint) -> FeatureMap:
        """Each pixel repeated to a square of four, and then a convolution."""
        rule = {'coordinate_transformation_mode': 'asymmetric', 'nearest_mode': 'floor'}
        larger = self.op('Resize', None, np.array([1.0, 1.0, 2.0, 2.0]), **rule)
        return replace(larger, side=2 * self.side).convolved(weights, self.channels)

    def activated(self, weights: Checkpoint) -> FeatureMap:
        """GroupNorm, then SiLU."""
        return replace(self, value=silu(self.graph, self._normed(weights).value))

    def residual(self, weights: Checkpoint, outputs: int) -> FeatureMap:
        """Two activated convolutions, added to the input."""
        inner = self.activated(weights / 'norm1').convolved(weights / 'conv1', outputs)
        inner = inner.activated(weights / 'norm2').convolved(weights / 'conv2', outputs)
        same = outputs == self.channels
        shortcut = self if same else self.convolved(weights / 'nin_shortcut', outputs, 1)
        return shortcut.op('Add', inner.value)

    def attended(self, weights: Checkpoint) -> FeatureMap:
        """One head of attention among all the pixels, added to the input."""
        normed = self._normed(weights / 'norm')
        query, key, value = (
            normed.convolved(weights / name, self.channels, 1)._rows() for name in 'qkv'
        )
        mixed = replace(self, value=attention(self.graph, query, key, value, heads=1))
        mixed = mixed.op('Transpose', perm=[0, 2, 1]).op('Reshape', self._shape)
        return self.op('Add', mixed.convolved(weights / 'proj_out', self.channels, 1).value)

    def scaled(self, gain: Tensor, bias: Tensor) -> FeatureMap:
        """Times `gain` plus `bias`, each with one value a channel."""
        return self.op('Mul', gain.reshape(-1, 1, 1)).op('Add', bias.reshape(-1, 1, 1))

    def op(self, kind: str, *inputs: Operand, **attributes: object) -> FeatureMap:
        """A node whose first input is this map. A change of shape is the caller's to record."""
        return replace(self, value=self.graph.op(kind, self.value, *inputs, **attributes))

    @property
    def _shape(self) -> list[int]:
        return [1, self.channels, self.side, self.side]

    def _rows(self) -> Value:
        return self.op('Reshape', [1, self.channels, -1]).op('Transpose', perm=[0, 2, 1]).value

    def _conv(self, weights: Checkpoint, outputs: int, size: int, **layout: object) -> FeatureMap:
        kernel = weights.tensor('weight', outputs, self.channels, size, size)
        return self.op('Conv', kernel, weights.tensor('bias', outputs), **layout)

    def _normed(self, weights: Checkpoint) -> FeatureMap:
        groups = self.op('Reshape', [1, _GROUPS, -1])
        unit = groups.op('InstanceNormalization', np.ones(_GROUPS), np.zeros(_GROUPS), epsilon=_EPS)
        gain, bias = (weights.tensor(name, self.channels) for name in ('weight', 'bias'))
        return unit.op('Reshape', self._shape).scaled(gain, bias)
