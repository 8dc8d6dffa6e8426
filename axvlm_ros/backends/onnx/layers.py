"""The layers that every network is made of. Activations are [batch, tokens, hidden_size]."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from axvlm_ros.backends.onnx import int8
from axvlm_ros.backends.onnx.checkpoint import Checkpoint, Tensor
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value

_MIN_INT8_SIZE = 1 << 17
"""A smaller matrix stays in float32: quantising its input would cost more than it saves."""


def linear(
    graph: GraphBuilder,
    x: Value,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    exact: bool = False,
    act_scale: Tensor | None = None,
) -> Value:
    """`torch.nn.functional.linear`, with `weight` [out, in].

    `exact` keeps it in float32; `act_scale` is passed to `int8.matmul`.
    """
    if graph.int8 and not exact and weight.size >= _MIN_INT8_SIZE:
        result = int8.matmul(graph, x, weight, act_scale)
    else:
        result = graph.op('MatMul', x, weight.T)
    return result if bias is None else graph.op('Add', result, bias)


def fuse_linears(
    weights: Checkpoint, out_features: dict[str, int], in_features: int, *, bias: bool
) -> tuple[Tensor, Tensor | None]:
    """The concatenated weights and biases of the layers named in `out_features`, as one layer."""
    matrices = [
        weights.tensor(f'{name}.weight', size, in_features) for name, size in out_features.items()
    ]
    matrix = matrices[0] if len(matrices) == 1 else np.concatenate(matrices)
    if not bias:
        return matrix, None
    biases = [weights.tensor(f'{name}.bias', size) for name, size in out_features.items()]
    return matrix, np.concatenate(biases)


def dense(
    graph: GraphBuilder,
    x: Value,
    weights: Checkpoint,
    in_features: int,
    out_features: int,
    *,
    bias: bool = True,
    exact: bool = False,
) -> Value:
    """`torch.nn.Linear`, with the checkpoint's tensors `weight` and `bias`."""
    matrix = weights.tensor('weight', out_features, in_features)
    return linear(
        graph, x, matrix, weights.tensor('bias', out_features) if bias else None, exact=exact
    )


def layer_norm(
    graph: GraphBuilder, x: Value, weights: Checkpoint, hidden_size: int, eps: float
) -> Value:
    """LayerNorm over the last axis, with the tensors `weight` and `bias`."""
    weight, bias = weights.tensor('weight', hidden_size), weights.tensor('bias', hidden_size)
    return graph.op('LayerNormalization', x, weight, bias, axis=-1, epsilon=eps)


def rms_norm(
    graph: GraphBuilder, x: Value, weights: Checkpoint, hidden_size: int, eps: float
) -> Value:
    """RMSNorm over the last axis, with the tensor `weight`."""
    weight = weights.tensor('weight', hidden_size)
    return graph.op('SimplifiedLayerNormalization', x, weight, axis=-1, epsilon=eps)


def silu(graph: GraphBuilder, x: Value) -> Value:
    """x * sigmoid(x)."""
    return graph.op('ms.QuickGelu', x, alpha=1.0)


def swiglu(
    graph: GraphBuilder, x: Value, weights: Checkpoint, hidden_size: int, intermediate_size: int
) -> Value:
    """Llama's gated MLP, with the layers `gate_proj`, `up_proj` and `down_proj`."""
    out_features = dict.fromkeys(('gate_proj', 'up_proj'), intermediate_size)
    gate_up, _ = fuse_linears(weights, out_features, hidden_size, bias=False)
    gate, up = graph.ops('Split', 2, linear(graph, x, gate_up), axis=-1, num_outputs=2)
    gated = graph.op('Mul', silu(graph, gate), up)
    act_scale = int8.norms(gate_up, axis=1).reshape(2, intermediate_size).prod(axis=0)
    down = weights.tensor('down_proj.weight', hidden_size, intermediate_size)
    return linear(graph, gated, down, act_scale=act_scale)


def attention(
    graph: GraphBuilder,
    query: Value,
    key: Value,
    value: Value,
    num_heads: int,
    bias: Value | None = None,
) -> Value:
    """Multi-head attention with no cache; `bias` [1, 1, queries, keys] is added to the scores."""
    inputs = (query, key, value) if bias is None else (query, key, value, None, None, bias)
    return graph.op('ms.MultiHeadAttention', *inputs, num_heads=num_heads)


def self_attention(graph: GraphBuilder, qkv: Value, num_heads: int) -> Value:
    """Unmasked self-attention. `qkv` is all queries, then all keys, then all values."""
    query, key, value = graph.ops('Split', 3, qkv, axis=-1, num_outputs=3)
    return attention(graph, query, key, value, num_heads)


def normalize_pixels(
    graph: GraphBuilder, images: Value, mean: Sequence[float], std: Sequence[float]
) -> Value:
    """uint8 [batch, height, width, 3] to (x / 255 - mean) / std, [batch, 3, height, width]."""
    channels_first = graph.op('Cast', graph.op('Transpose', images, perm=[0, 3, 1, 2]), to=1)
    centred = graph.op('Sub', channels_first, 255.0 * np.reshape(mean, (3, 1, 1)))
    return graph.op('Mul', centred, 1 / (255.0 * np.reshape(std, (3, 1, 1))))
