"""W8A8 matrix multiplication: 8-bit weights and activations, with no calibration data.

A transformer's activations have a few outlier channels, which would leave an 8-bit scale no steps
for the rest. Two transforms remove them, and neither changes the exact product:

- SmoothQuant-style scaling: each channel is scaled up in the activations and down in the weights,
  or the reverse, until both share the rounding error evenly.
- A Hadamard rotation of activations and weights, a block of channels at a time, which spreads each
  outlier over its block.

A dynamic scale per token and a static one per output channel then suffice: one integer GEMM.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import onnxruntime as ort

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value, row_blocks
from axvlm_ros.backends.onnx.probe_model import matmul_integer_model
from axvlm_ros.engine import Floats

_HADAMARD_SIZE = 64
_EPS = 1e-20
# Of activations, once each token is divided by its largest magnitude.
_STEP, _ZERO_POINT = 1 / 127, np.array(128, np.uint8)


@cache
def saturates() -> bool:
    """Whether this CPU sums pairs of 8-bit products in 16 bits, as x86 without VNNI does."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(matmul_integer_model(), options, ['CPUExecutionProvider'])
    inputs = {'a': np.full((8, 64), 255, np.uint8), 'b': np.full((64, 16), 127, np.int8)}
    return bool((session.run(None, inputs)[0] != 64 * 255 * 127).any())


def matmul(graph: GraphBuilder, x: Value, weight: Tensor, act_scale: Floats | None = None) -> Value:
    """`x` [batch, tokens, in] times the transpose of `weight` [out, in].

    `act_scale` [in] is the typical magnitude of each channel of `x`, where that is known to vary.
    """
    rotation = _hadamard(math.gcd(weight.shape[1], _HADAMARD_SIZE))
    relative_act_scale = 1 if act_scale is None else _relative_to_mean(act_scale)
    smoothing = np.sqrt(_relative_to_mean(norms(weight, axis=0)) / relative_act_scale)
    channels, block = weight.shape[1], len(rotation)
    blocks = graph.op('Reshape', graph.op('Mul', x, smoothing), [0, 0, channels // block, block])
    rotated = graph.op('Reshape', graph.op('MatMul', blocks, rotation), [0, 0, channels])
    absmax = graph.op('GlobalMaxPool', graph.op('Abs', rotated))
    # The step is fixed, so that a token is rounded alike whichever others share its pass.
    activations = graph.op('QuantizeLinear', graph.op('Div', rotated, absmax), _STEP, _ZERO_POINT)
    weights, scales, zero_points = _quantize_weight(weight, smoothing, rotation)
    operands = activations, weights, absmax, scales * _STEP, _ZERO_POINT, zero_points
    return graph.op('ms.MatMulIntegerToFloat', *operands)


def norms(matrix: Tensor, axis: int) -> Floats:
    """The L2 norms along `axis`, without a float32 copy of the whole matrix."""
    sums = [np.square(block, dtype=np.float32).sum(axis) for block in row_blocks(matrix)]
    return np.asarray(np.sqrt(np.concatenate(sums) if axis else np.sum(sums, axis=0)))


def _relative_to_mean(values: Floats) -> Floats:
    return np.asarray(np.maximum(values / (values.mean() + _EPS), 1e-3))


def _quantize_weight(
    weight: Tensor, smoothing: Floats, rotation: Floats
) -> tuple[Tensor, Floats, Tensor | None]:
    """The int8 weight [in, out], and each output's scale and zero point (None if symmetric)."""
    quantized, scales, zero_points = np.empty(weight.shape[::-1], np.int8), [], []
    done = 0
    for block in row_blocks(weight):
        rotated = (block.astype(np.float32) / smoothing).reshape(-1, len(rotation)) @ rotation
        rotated = rotated.reshape(block.shape)
        scale, zero_point = (_pair_safe_params if saturates() else _asymmetric_params)(rotated)
        rotated /= scale[:, None]
        rotated += zero_point[:, None]
        quantized[:, done : done + len(block)] = np.rint(rotated).astype(np.int8).T
        scales.append(scale)
        zero_points.append(zero_point.astype(np.int8))
        done += len(block)
    return quantized, np.concatenate(scales), None if saturates() else np.concatenate(zero_points)


def _asymmetric_params(weight: Floats) -> tuple[Floats, Floats]:
    """For each output channel, the scale and zero point that use the whole range of int8."""
    low, high = weight.min(axis=1, initial=0), weight.max(axis=1, initial=0)
    scale = np.maximum(high - low, _EPS) / 254  # One step is spare, to round the zero point.
    return scale, np.ceil(-low / scale) - 128


def _pair_safe_params(weight: Floats) -> tuple[Floats, Floats]:
    """Symmetric scales at which weights 2i and 2i + 1 sum to at most 128: 255 times that is int16.

    This costs under half a bit, where halving every weight (`reduce_range`) would cost a whole one.
    """
    pairs = weight[:, :-1:2] + weight[:, 1::2]
    absmax = np.maximum(np.abs(weight).max(axis=1), np.abs(pairs).max(axis=1, initial=_EPS))
    return absmax / 127, np.zeros_like(absmax)


@cache
def _hadamard(size: int) -> Floats:
    """An orthonormal Hadamard matrix with random row signs; `size` is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # Without the signs, a block of equal values would collapse into one outlier.
    signs = np.random.RandomState(0).choice([-1, 1], (size, 1))
    return np.asarray(signs * matrix / math.sqrt(size), np.float32)
