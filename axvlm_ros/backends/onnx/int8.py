"""Matrix products in 8 bits, with no calibration data.

Transformers keep a few huge values in each row of activations, which would leave an 8-bit scale
no steps for the rest. Two changes of basis help, and each leaves the exact product as it is:

- Each channel is scaled up in the rows and down in the weights, or the reverse, until both share
  the rounding error evenly.
- Rows and weights are turned by one Hadamard matrix, a block of channels at a time, which spreads
  the huge values thin.

A scale for each row and one for each output then suffice, so the product is one integer GEMM.
"""

from __future__ import annotations

import math
from functools import cache

import numpy as np
import onnxruntime as ort

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.graph import Graph, Value, row_blocks
from axvlm_ros.backends.onnx.probe_model import matmul_integer_model
from axvlm_ros.engine import Floats

_BLOCK = 64
_TINY = 1e-20


@cache
def saturates() -> bool:
    """Whether this CPU adds each two neighbouring products in 16 bits, as x86 without VNNI does."""
    settings = ort.SessionOptions()
    settings.intra_op_num_threads = 1
    session = ort.InferenceSession(matmul_integer_model(), settings, ['CPUExecutionProvider'])
    feeds = {'a': np.full((8, 64), 255, np.uint8), 'b': np.full((64, 16), 127, np.int8)}
    return bool((session.run(None, feeds)[0] != 64 * 255 * 127).any())


def product(graph: Graph, rows: Value, weight: Tensor, spread: Floats | None = None) -> Value:
    """`rows` [batch, n, in] times the transpose of `weight` [out, in].

    `spread` [in] is each channel's usual size in `rows`, where that is known to vary.
    """
    turn = _hadamard(math.gcd(weight.shape[1], _BLOCK))
    balance = np.sqrt(
        _relative(norms(weight, axis=0)) / (1 if spread is None else _relative(spread))
    )
    blocks = graph.op('Reshape', graph.op('Mul', rows, balance), [-1, len(turn)])
    turned = graph.op('Reshape', graph.op('MatMul', blocks, turn), graph.op('Shape', rows))
    # The operator has one scale for all rows, so each is first brought to the same range.
    peaks = graph.op('Add', graph.op('GlobalMaxPool', graph.op('Abs', turned)), _TINY)
    unit = graph.op('Div', turned, peaks)
    result = graph.op('ms.DynamicQuantizeMatMul', unit, *_quantized(weight, balance, turn))
    return graph.op('Mul', result, peaks)


def norms(matrix: Tensor, axis: int) -> Floats:
    """The Euclidean lengths along `axis`, without a float32 copy of the whole matrix."""
    sums = [np.square(block, dtype=np.float32).sum(axis) for block in row_blocks(matrix)]
    return np.asarray(np.sqrt(np.concatenate(sums) if axis else np.sum(sums, axis=0)))


def _relative(sizes: Floats) -> Floats:
    return np.asarray(np.maximum(sizes / (sizes.mean() + _TINY), 1e-3))


def _quantized(weight: Tensor, balance: Floats, turn: Floats) -> list[Tensor | None]:
    """Levels [in, out], and for each output the scale and, unless all are 0, the level of zero."""
    levels, scales, zeros = np.empty(weight.shape[::-1], np.int8), [], []
    done = 0
    for block in row_blocks(weight):
        turned = (block.astype(np.float32) / balance).reshape(-1, len(turn)) @ turn
        turned = turned.reshape(block.shape)
        scale, zero = _steps_for_pairs(turned) if saturates() else _steps(turned)
        turned /= scale[:, None]
        turned += zero[:, None]
        levels[:, done : done + len(block)] = np.rint(turned).astype(np.int8).T
        scales.append(scale)
        zeros.append(zero.astype(np.int8))
        done += len(block)
    return [levels, np.concatenate(scales), None if saturates() else np.concatenate(zeros)]


def _steps(rows: Floats) -> tuple[Floats, Floats]:
    """For each row, the scale and the level of zero that use a byte's whole range."""
    low, high = rows.min(axis=1, initial=0), rows.max(axis=1, initial=0)
    scale = np.maximum(high - low, _TINY) / 254  # One step is spare, as zero is rounded.
    return scale, np.ceil(-low / scale) - 128


def _steps_for_pairs(rows: Floats) -> tuple[Floats, Floats]:
    """The same, such that levels 2i and 2i + 1 sum to at most 128: 255 times that fits 16 bits.

    This costs under half a bit, where halving every level would cost a whole one.
    """
    pairs = rows[:, :-1:2] + rows[:, 1::2]
    peak = np.maximum(np.abs(rows).max(axis=1), np.abs(pairs).max(axis=1, initial=_TINY))
    return peak / 127, np.zeros_like(peak)


@cache
def _hadamard(size: int) -> Floats:
    """An orthogonal matrix whose entries all have the same magnitude; `size` is a power of two."""
    matrix = np.ones((1, 1))
    while len(matrix) < size:
        matrix = np.block([[matrix, matrix], [matrix, -matrix]])
    # Without the signs, a block of equal values would collapse into one huge value.
    signs = np.random.RandomState(0).choice([-1, 1], (size, 1))
    return np.asarray(signs * matrix / math.sqrt(size), np.float32)
