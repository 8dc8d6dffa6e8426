"""The layers that every network is made of. Activations are [batch, rows, width]."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from axvlm_ros.backends.onnx import int8
from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.graph import Graph, Value

_SMALLEST_INT8 = 1 << 17
"""A smaller matrix stays in float32: quantising its input would cost more than it saves."""


def linear(
    graph: Graph,
    rows: Value,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    exact: bool = False,
    spread: Tensor | None = None,
) -> Value:
    """What `torch.nn.Linear` does, with `weight` [out, in].

    `exact` keeps it in float32; `spread` is the hint that `int8.product` takes.
    """
    if graph.int8 and not exact and weight.size >= _SMALLEST_INT8:
        result = int8.product(graph, rows, weight, spread)
    else:
        result = graph.op('MatMul', rows, weight.T)
    return result if bias is None else graph.op('Add', result, bias)


def stacked(
    weights: Checkpoint, outputs: dict[str, int], width: int, *, bias: bool
) -> tuple[Tensor, Tensor | None]:
    """The weight and bias of one linear layer that does the work of all those in `outputs`."""
    matrices = [weights.tensor(f'{name}.weight', size, width) for name, size in outputs.items()]
    matrix = matrices[0] if len(matrices) == 1 else np.concatenate(matrices)
    if not bias:
        return matrix, None
    biases = [weights.tensor(f'{name}.bias', size) for name, size in outputs.items()]
    return matrix, np.concatenate(biases)


def dense(
    graph: Graph,
    rows: Value,
    weights: Checkpoint,
    inputs: int,
    outputs: int,
    *,
    bias: bool = True,
    exact: bool = False,
) -> Value:
    """The linear layer whose tensors are `weight` and `bias`."""
    matrix = weights.tensor('weight', outputs, inputs)
    return linear(
        graph, rows, matrix, weights.tensor('bias', outputs) if bias else None, exact=exact
    )


def layer_norm(graph: Graph, rows: Value, weights: Checkpoint, width: int, eps: float) -> Value:
    """LayerNorm over the last axis, with the tensors `weight` and `bias`."""
    gain, bias = weights.tensor('weight', width), weights.tensor('bias', width)
    return graph.op('LayerNormalization', rows, gain, bias, axis=-1, epsilon=eps)


def rms_norm(graph: Graph, rows: Value, weights: Checkpoint, width: int, eps: float) -> Value:
    """RMSNorm over the last axis, with the tensor `weight`."""
    gain = weights.tensor('weight', width)
    return graph.op('SimplifiedLayerNormalization', rows, gain, axis=-1, epsilon=eps)


def silu(graph: Graph, rows: Value) -> Value:
    """x * sigmoid(x)."""
    return graph.op('ms.QuickGelu', rows, alpha=1.0)


def swiglu(graph: Graph, rows: Value, weights: Checkpoint, width: int, hidden: int) -> Value:
    """The gated feed-forward block of `gate_proj`, `up_proj` and `down_proj`."""
    both, _ = stacked(weights, {'gate_proj': hidden, 'up_proj': hidden}, width, bias=False)
    gate, up = graph.ops('Split', 2, linear(graph, rows, both), axis=-1, num_outputs=2)
    gated = graph.op('Mul', silu(graph, gate), up)
    spread = int8.norms(both, axis=1).reshape(2, hidden).prod(axis=0)
    return linear(graph, gated, weights.tensor('down_proj.weight', width, hidden), spread=spread)


def attention(
    graph: Graph, query: Value, key: Value, value: Value, heads: int, bias: Value | None = None
) -> Value:
    """Multi-head attention with no cache; `bias` [1, 1, queries, keys] is added to the scores."""
    inputs = (query, key, value) if bias is None else (query, key, value, None, None, bias)
    return graph.op('ms.MultiHeadAttention', *inputs, num_heads=heads)


def self_attention(graph: Graph, qkv: Value, heads: int) -> Value:
    """Attention of every row to every row, from all queries, all keys and all values in one."""
    query, key, value = graph.ops('Split', 3, qkv, axis=-1, num_outputs=3)
    return attention(graph, query, key, value, heads)


def normalized(graph: Graph, tiles: Value, mean: Sequence[float], std: Sequence[float]) -> Value:
    """uint8 tiles [batch, high, wide, 3] as (pixel / 255 - mean) / std, [batch, 3, high, wide]."""
    planes = graph.op('Cast', graph.op('Transpose', tiles, perm=[0, 3, 1, 2]), to=1)
    centred = graph.op('Sub', planes, 255.0 * np.reshape(mean, (3, 1, 1)))
    return graph.op('Mul', centred, 1 / (255.0 * np.reshape(std, (3, 1, 1))))
