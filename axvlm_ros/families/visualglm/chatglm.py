"""The first ChatGLM, whose heads turn half by a row's place and half by its place in the answer."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Checkpoint
from axvlm_ros.backends.onnx.decoder_graph import DecoderGraph, Heads, rotary_frequencies
from axvlm_ros.backends.onnx.graph import Value
from axvlm_ros.backends.onnx.layers import linear
from axvlm_ros.engine import Ints
from axvlm_ros.families.visualglm.stack import Stack

_THETA = 10000.0


@dataclass(frozen=True)
class ChatGlm:
    stack: Stack
    vocabulary: int
    context: int

    @classmethod
    def from_config(cls, config: Mapping[str, Any]) -> ChatGlm:
        return cls(Stack.from_config(config), config['vocab_size'], config['max_sequence_length'])

    @property
    def _heads(self) -> Heads:
        return Heads(self.stack.heads, self.stack.heads, self.stack.width // self.stack.heads)

    def write(self, folder: Path, checkpoint: Checkpoint) -> None:
        """Write the files that `OnnxDecoder` loads."""
        stack, body = self.stack, checkpoint / 'transformer'
        table = body.tensor('word_embeddings.weight', self.vocabulary, stack.width)
        # transformers ties the head to the table, and leaves it out when it saves safetensors.
        has_head = 'lm_head.weight' in checkpoint
        head = checkpoint.tensor('lm_head.weight', *table.shape) if has_head else table
        frequencies = rotary_frequencies(_THETA, self._heads.size // 2)
        with DecoderGraph(
            folder,
            table,
            context=self.context,
            frequencies=2 * frequencies,
            channels=[channel for channel in (0, 1) for _ in frequencies],
            two_way=True,
        ) as graph:
            rows = graph.embeddings
            for index in range(stack.layers):
                rows = self._layer(graph, rows, body / f'layers.{index}')
            rows = stack.norm(graph, graph.wanted(rows), body / 'final_layernorm')
            graph.finish(linear(graph, rows, head))

    def _layer(self, graph: DecoderGraph, rows: Value, layer: Checkpoint) -> Value:
        """The residual is the normalised value, and it is scaled by the depth."""
        stack, alpha = self.stack, (2 * self.stack.layers) ** 0.5
        rows = stack.norm(graph, rows, layer / 'input_layernorm')
        attended = self._attention(graph, rows, layer / 'attention')
        rows = graph.op('Add', graph.op('Mul', rows, alpha), attended)
        rows = stack.norm(graph, rows, layer / 'post_attention_layernorm')
        fed = stack.mlp(graph, rows, layer, 'ms.FastGelu')
        return graph.op('Add', graph.op('Mul', rows, alpha), fed)

    def _attention(self, graph: DecoderGraph, rows: Value, weights: Checkpoint) -> Value:
        width, order = self.stack.width, self._qkv_order()
        matrix = weights.tensor('query_key_value.weight', 3 * width, width)
        bias = weights.tensor('query_key_value.bias', 3 * width)
        qkv = linear(graph, rows, matrix[order], bias[order])
        return self.stack.mixed(graph, graph.attend(qkv, self._heads), weights)

    def _qkv_order(self) -> Ints:
        """The stored outputs, in the order that `attend` takes.

        They are stored head by head, and each half of a head pairs its own two quarters. `attend`
        pairs the halves of the whole head, so queries and keys swap their middle quarters.
        """
        stored = np.arange(3 * self.stack.width).reshape(self.stack.heads, 3, 4, -1)
        order = stored.swapaxes(0, 1).copy()
        order[:2] = order[:2, :, [0, 2, 1, 3]]
        return order.ravel()
