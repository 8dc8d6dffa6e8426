"""A sparse mixture of experts (MoE): each token passes through only its top-k experts."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.graph import GraphBuilder, Value
from axvlm_ros.backends.onnx.layers import dense, swiglu


@dataclass(frozen=True)
class Experts:
    """SwiGLU experts behind a softmax router, whose top-k weights are not renormalised.

    The fields are `n_routed_experts`, `num_experts_per_tok` and `moe_intermediate_size`.
    """

    count: int
    chosen: int
    hidden: int

    def build(self, graph: GraphBuilder, rows: Value, weights: Checkpoint, width: int) -> Value:
        """Hidden states `rows` [1, n, width] through the router `gate` and `experts.N`."""
        flat = graph.op('Reshape', rows, [-1, width])
        logits = dense(graph, flat, weights / 'gate', width, self.count, bias=False, exact=True)
        topk_weights, topk_ids = graph.ops('TopK', 2, graph.op('Softmax', logits), [self.chosen])
        # Sorted by expert, the (token, expert) pairs form one batch for each expert.
        topk_ids = graph.op('Reshape', topk_ids, [-1])
        order = _argsort(graph, topk_ids)
        routed = graph.op('Gather', rows, graph.op('Div', order, [self.chosen]), axis=1)
        sizes = self._batch_sizes(graph, topk_ids)
        results = self._run_experts(graph, routed, sizes, weights, width)
        inverse_order = graph.op('Reshape', _argsort(graph, order), [-1, self.chosen])
        by_token = graph.op('Gather', results, inverse_order, axis=1)
        mixed = graph.op('MatMul', graph.op('Unsqueeze', topk_weights, [1]), by_token)
        return graph.op('Reshape', mixed, [1, -1, width])

    def _batch_sizes(self, graph: GraphBuilder, topk_ids: Value) -> Value:
        matches = graph.op('Equal', topk_ids, np.arange(self.count, dtype=np.int64)[:, None])
        return graph.op('ReduceSum', graph.op('Where', matches, [1], [0]), [1], keepdims=0)

    def _run_experts(
        self, graph: GraphBuilder, routed: Value, sizes: Value, weights: Checkpoint, width: int
    ) -> Value:
        batches = graph.ops('Split', self.count, routed, sizes, axis=1)
        active = graph.ops('Split', self.count, graph.op('Greater', sizes, [0]), [1] * self.count)
        results = [
            graph.if_else(
                active[number],
                partial(swiglu, graph, batch, weights / f'experts.{number}', width, self.hidden),
                partial(graph.op, 'Identity', batch),
            )
            for number, batch in enumerate(batches)
        ]
        return graph.op('Concat', *results, axis=1)


def _argsort(graph: GraphBuilder, values: Value) -> Value:
    """The indices that sort a vector in ascending order."""
    return graph.ops('TopK', 2, values, graph.op('Shape', values), largest=0)[1]
