"""A mixture of experts, in which each row passes through only the experts that it chose."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.graph import Graph, Value
from axvlm_ros.backends.onnx.layers import dense, swiglu


@dataclass(frozen=True)
class Experts:
    """`count` SwiGLU blocks, of which a softmax router picks `chosen` for each row.

    Their results are weighted by the router's probabilities, which are not renormalised.
    """

    count: int
    chosen: int
    hidden: int

    def build(self, graph: Graph, rows: Value, weights: Checkpoint, width: int) -> Value:
        """The mixture of `rows` [1, n, width], from the tensors `gate` and `experts.N`."""
        flat = graph.op('Reshape', rows, [-1, width])
        scores = dense(graph, flat, weights / 'gate', width, self.count, bias=False, exact=True)
        shares, picks = graph.ops('TopK', 2, graph.op('Softmax', scores), [self.chosen])
        # Each pick is a job. Sorted by expert, the jobs fall into one batch for each.
        picks = graph.op('Reshape', picks, [-1])
        order = _ascending(graph, picks)
        jobs = graph.op('Gather', rows, graph.op('Div', order, [self.chosen]), axis=1)
        results = self._run(graph, jobs, self._batch_sizes(graph, picks), weights, width)
        places = graph.op('Reshape', _ascending(graph, order), [-1, self.chosen])
        by_row = graph.op('Gather', results, places, axis=1)
        mixed = graph.op('MatMul', graph.op('Unsqueeze', shares, [1]), by_row)
        return graph.op('Reshape', mixed, [1, -1, width])

    def _batch_sizes(self, graph: Graph, picks: Value) -> Value:
        matches = graph.op('Equal', picks, np.arange(self.count, dtype=np.int64)[:, None])
        return graph.op('ReduceSum', graph.op('Where', matches, [1], [0]), [1], keepdims=0)

    def _run(
        self, graph: Graph, jobs: Value, sizes: Value, weights: Checkpoint, width: int
    ) -> Value:
        batches = graph.ops('Split', self.count, jobs, sizes, axis=1)
        busy = graph.ops('Split', self.count, graph.op('Greater', sizes, [0]), [1] * self.count)
        results = [
            graph.either(
                busy[number],
                partial(swiglu, graph, batch, weights / f'experts.{number}', width, self.hidden),
                partial(graph.op, 'Identity', batch),
            )
            for number, batch in enumerate(batches)
        ]
        return graph.op('Concat', *results, axis=1)


def _ascending(graph: Graph, values: Value) -> Value:
    """The indices that sort a vector."""
    return graph.ops('TopK', 2, values, graph.op('Shape', values), largest=0)[1]
