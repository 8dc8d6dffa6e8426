"""The layers of a convolutional autoencoder (VAE), as in latent diffusion models."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.graph import GraphBuilder, Operand, Value
from axvlm_ros.backends.onnx.layers import attention, silu

_NUM_GROUPS = 32
_EPS = 1e-6


@dataclass(frozen=True)
class FeatureMap:
    """A tensor [1, channels, side, side] in a graph. Each method appends a layer to it."""

    graph: GraphBuilder
    value: Value
    channels: int
    side: int

    def convolved(self, weights: Checkpoint, outputs: int, size: int = 3) -> FeatureMap:
        """Conv2d with a bias and "same" padding, to `outputs` channels; `size` is the kernel's."""
        result = self._conv(weights, outputs, size, pads=[size // 2] * 4)
        return replace(result, channels=outputs)

    def halved(self, weights: Checkpoint) -> FeatureMap:
        """Downsample: a convolution of stride 2, padded only at the right and the bottom."""
        result = self._conv(weights, self.channels, 3, pads=[0, 0, 1, 1], strides=[2, 2])
        return replace(result, side=self.side // 2)

    def doubled(self, weights: Checkpoint) -> FeatureMap:
        """Upsample: nearest-neighbour by a factor of 2, then a convolution."""
        nearest = {'coordinate_transformation_mode': 'asymmetric', 'nearest_mode': 'floor'}
        larger = self.op('Resize', None, np.array([1.0, 1.0, 2.0, 2.0]), **nearest)
        return replace(larger, side=2 * self.side).convolved(weights, self.channels)

    def activated(self, weights: Checkpoint) -> FeatureMap:
        """GroupNorm, then SiLU."""
        return replace(self, value=silu(self.graph, self._group_norm(weights).value))

    def residual(self, weights: Checkpoint, outputs: int) -> FeatureMap:
        """A ResNet block: GroupNorm, SiLU and a convolution, twice, added to the input."""
        inner = self.activated(weights / 'norm1').convolved(weights / 'conv1', outputs)
        inner = inner.activated(weights / 'norm2').convolved(weights / 'conv2', outputs)
        same = outputs == self.channels
        shortcut = self if same else self.convolved(weights / 'nin_shortcut', outputs, 1)
        return shortcut.op('Add', inner.value)

    def attended(self, weights: Checkpoint) -> FeatureMap:
        """An attention block: single-head self-attention over all pixels, added to the input."""
        normed = self._group_norm(weights / 'norm')
        query, key, value = (
            normed.convolved(weights / name, self.channels, 1)._to_sequence() for name in 'qkv'
        )
        attn_output = replace(self, value=attention(self.graph, query, key, value, num_heads=1))
        attn_output = attn_output.op('Transpose', perm=[0, 2, 1]).op('Reshape', self._shape)
        return self.op('Add', attn_output.convolved(weights / 'proj_out', self.channels, 1).value)

    def scaled(self, gain: Tensor, bias: Tensor) -> FeatureMap:
        """A per-channel affine transform: times `gain`, plus `bias`."""
        return self.op('Mul', gain.reshape(-1, 1, 1)).op('Add', bias.reshape(-1, 1, 1))

    def op(self, kind: str, *inputs: Operand, **attributes: object) -> FeatureMap:
        """Append a node whose first input is this map. The caller records any change of shape."""
        return replace(self, value=self.graph.op(kind, self.value, *inputs, **attributes))

    @property
    def _shape(self) -> list[int]:
        return [1, self.channels, self.side, self.side]

    def _to_sequence(self) -> Value:
        return self.op('Reshape', [1, self.channels, -1]).op('Transpose', perm=[0, 2, 1]).value

    def _conv(
        self, weights: Checkpoint, outputs: int, size: int, **attributes: object
    ) -> FeatureMap:
        kernel = weights.tensor('weight', outputs, self.channels, size, size)
        return self.op('Conv', kernel, weights.tensor('bias', outputs), **attributes)

    def _group_norm(self, weights: Checkpoint) -> FeatureMap:
        groups = self.op('Reshape', [1, _NUM_GROUPS, -1])
        normed = groups.op(
            'InstanceNormalization', np.ones(_NUM_GROUPS), np.zeros(_NUM_GROUPS), epsilon=_EPS
        )
        gain, bias = (weights.tensor(name, self.channels) for name in ('weight', 'bias'))
        return normed.op('Reshape', self._shape).scaled(gain, bias)
