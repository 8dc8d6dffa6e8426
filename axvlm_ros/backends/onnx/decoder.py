"""The `Decoder` of every family on the CPU: it runs the graph that a `DecoderBuilder` wrote."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.decoder_graph import (
    EMBEDDINGS_FILE,
    GRAPH_FILE,
    SETTINGS_FILE,
    present_name,
)
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.backends.tokenizer_file import check_vocabulary
from axvlm_ros.engine import Bools, Cancel, Chunk, Decoder, Floats, LoadJob
from axvlm_ros.engine.decoder import zero_padded

CrossAttentionInputs = Callable[[Sequence[Floats], Bools], Mapping[str, Tensor]]
"""Maps a chunk's `memories` and its mask [tokens, memories] to the graph's extra inputs."""

_MASKED = np.float32(-1e30)
_PREFILL_STEP = 256
"""Tokens in one run. It bounds the attention scores' memory, and the delay of a cancel."""
_INITIAL_LENGTH = 256
_ROW_COST = 0.08
"""What one more token adds to a decode pass, whose time goes mostly into reading the weights.
It is not measured at load, so that an answer is always split into the same passes."""


class OnnxDecoder(Decoder):
    """The language model in a converted `folder`. Its KV cache grows on demand."""

    def __init__(
        self,
        folder: Path,
        job: LoadJob,
        cross_attention_inputs: CrossAttentionInputs | None = None,
        row_cost: float = _ROW_COST,
    ) -> None:
        self._row_cost = row_cost
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        self._source = job.folder
        self.capacity = settings['context']
        self._bidirectional: bool = settings['two_way']
        self._padding = 0 if self._bidirectional else 1  # See decoder_graph.
        self._inv_freq = np.array(settings['frequencies'])
        self._position_channels = np.array(settings['channels'])
        self._cross_attention_inputs = cross_attention_inputs
        self._session = Session(folder / GRAPH_FILE, job)
        table = np.memmap(folder / EMBEDDINGS_FILE, np.float32, 'r')
        self._embed_tokens = np.asarray(table).reshape(-1, settings['width'])
        self._input_width = int(self._session.inputs['embeddings'][-1])
        self._buffers: dict[str, Floats] = {}
        self._allocated = 0
        self._grow(min(_INITIAL_LENGTH, self.capacity))
        job.resources.callback(self._free)

    def embed(self, ids: Sequence[int]) -> Floats:
        check_vocabulary(ids, len(self._embed_tokens), self._source)
        return zero_padded(self._embed_tokens[list(ids)], self._input_width)

    def feed(self, chunk: Chunk, cancel: Cancel) -> Floats:
        count = len(chunk.embeddings)
        total = chunk.start + count
        if (needed := total + self._padding) > self._allocated:
            self._grow(max(needed, min(2 * self._allocated, self.capacity)))
        angles = chunk.positions[self._position_channels].T * self._inv_freq
        self._buffers['cos'][chunk.start : total] = np.cos(angles)
        self._buffers['sin'][chunk.start : total] = np.sin(angles)
        step = count if self._bidirectional else _PREFILL_STEP
        spans = [range(first, min(first + step, count)) for first in range(0, count, step)]
        return np.concatenate([self._run(chunk, span, cancel) for span in spans])

    def cost(self, start: int, total: int) -> float:
        return 1 + self._row_cost * (total - start - 1)

    def _run(self, chunk: Chunk, span: range, cancel: Cancel) -> Floats:
        """Run the chunk's tokens in `span`, and return the requested logits among them."""
        tokens = slice(span.start, span.stop)
        total = chunk.start + span.stop
        logits_to_keep = [index - span.start for index in chunk.outputs if index in span]
        inputs: dict[str, Tensor] = {
            'embeddings': np.ascontiguousarray(chunk.embeddings[None, tokens], np.float32),
            'bias': _attention_bias(chunk, span, self._padding),
            'cos': self._buffers['cos'],
            'sin': self._buffers['sin'],
            'rows': np.arange(total - len(span), total, dtype=np.int64)[None],
            'last': np.array([total + self._padding - 1], np.int32),
            'total': np.array(total + self._padding, np.int32),
            'wanted': np.array(logits_to_keep or [0], np.int64),
        }
        if self._cross_attention_inputs:
            mask = chunk.sees_memory
            mask = np.zeros((len(span), 0), bool) if mask is None else mask[tokens]
            inputs |= self._cross_attention_inputs(chunk.memories, mask)
        inputs = {name: array for name, array in inputs.items() if name in self._session.inputs}
        logits = self._session.run_bound(self._binding, inputs, 'logits', cancel)
        return logits[0, : len(logits_to_keep)]

    def _free(self) -> None:
        del self._binding  # It would keep the whole session alive.
        self._buffers.clear()

    def _grow(self, length: int) -> None:
        """Reallocate the KV cache and the rotary tables for `length` tokens."""
        for name, shape in self._session.inputs.items():
            if 'capacity' in shape:
                grown = np.zeros([size if isinstance(size, int) else length for size in shape], 'f')
                if (old := self._buffers.get(name)) is not None:
                    grown[tuple(map(slice, old.shape))] = old
                self._buffers[name] = grown
        caches = {name: array for name, array in self._buffers.items() if name.startswith('past.')}
        self._binding = self._session.bind(
            {(name, present_name(name)): array for name, array in caches.items()}
        )
        self._allocated = length


def _attention_bias(chunk: Chunk, span: range, padding: int) -> Floats:
    """The additive attention mask [1, 1, new tokens, cached and new tokens]: 0 attends."""
    if chunk.visible is None:
        visible = np.tri(len(span), span.stop, span.start, dtype=bool)
    else:
        visible = chunk.visible[span.start : span.stop, : span.stop]
    bias = np.zeros((1, 1, len(span) + padding, chunk.start + span.stop + padding), np.float32)
    bias[0, 0, : len(span), chunk.start : chunk.start + span.stop][~visible] = _MASKED
    return bias
