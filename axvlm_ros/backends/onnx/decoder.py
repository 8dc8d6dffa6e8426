"""The `Decoder` of every family on the CPU: it runs what a `DecoderGraph` wrote."""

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
from axvlm_ros.engine import Bools, Cancel, Chunk, Decoder, Floats, LoadJob
from axvlm_ros.errors import ModelError

MemoryFeeds = Callable[[Sequence[Floats], Bools], Mapping[str, Tensor]]
"""From a chunk's memories and who sees them, [rows, memories], to the graph's own extra inputs."""

_HIDDEN = np.float32(-1e30)
_STEP = 256
"""Rows in one run. It bounds the scores' memory, and the time until a cancel is heeded."""
_FIRST_ROOM = 256


class OnnxDecoder(Decoder):
    """The decoder in a converted `folder`. Its cache grows as it is needed."""

    def __init__(self, folder: Path, job: LoadJob, memory_feeds: MemoryFeeds | None = None) -> None:
        settings = json.loads((folder / SETTINGS_FILE).read_bytes())
        self.capacity = settings['context']
        self._two_way: bool = settings['two_way']
        self._frequencies = np.array(settings['frequencies'])
        self._channels = np.array(settings['channels'])
        self._memory_feeds = memory_feeds
        self._session = Session(folder / GRAPH_FILE, job)
        table = np.memmap(folder / EMBEDDINGS_FILE, np.float32, 'r')
        self._table = np.asarray(table).reshape(-1, settings['width'])
        self._by_row: dict[str, Floats] = {}
        self._room = 0
        self._grow(min(_FIRST_ROOM, self.capacity))
        job.resources.callback(self._free)

    def embed(self, ids: Sequence[int]) -> Floats:
        if (largest := max(ids, default=0)) >= len(self._table):
            raise ModelError(
                f'The tokenizer gave id {largest}, but the model has {len(self._table)} tokens. '
                'Take both from the same model.'
            )
        return self._table[list(ids)]

    def feed(self, chunk: Chunk, cancel: Cancel) -> Floats:
        count = len(chunk.embeddings)
        total = chunk.start + count
        if total > self._room:
            self._grow(max(total, min(2 * self._room, self.capacity)))
        angles = chunk.positions[self._channels].T * self._frequencies
        self._by_row['cos'][chunk.start : total] = np.cos(angles)
        self._by_row['sin'][chunk.start : total] = np.sin(angles)
        step = count if self._two_way else _STEP
        parts = [range(first, min(first + step, count)) for first in range(0, count, step)]
        return np.concatenate([self._run(chunk, part, cancel) for part in parts])

    def _run(self, chunk: Chunk, part: range, cancel: Cancel) -> Floats:
        """Cache the chunk's rows in `part`, and give the logits that are wanted among them."""
        rows = slice(part.start, part.stop)
        total = chunk.start + part.stop
        wanted = [row - part.start for row in chunk.outputs if row in part]
        feeds: dict[str, Tensor] = {
            'embeddings': np.ascontiguousarray(chunk.embeddings[None, rows], np.float32),
            'bias': _bias(chunk, part),
            'cos': self._by_row['cos'],
            'sin': self._by_row['sin'],
            'rows': np.arange(total - len(part), total, dtype=np.int64)[None],
            'last': np.array([total - 1], np.int32),
            'total': np.array(total, np.int32),
            'wanted': np.array(wanted or [0], np.int64),
        }
        if self._memory_feeds:
            sees = chunk.sees_memory
            sees = np.zeros((len(part), 0), bool) if sees is None else sees[rows]
            feeds |= self._memory_feeds(chunk.memories, sees)
        feeds = {name: array for name, array in feeds.items() if name in self._session.inputs}
        return self._session.run_bound(self._binding, feeds, 'logits', cancel)[0, : len(wanted)]

    def _free(self) -> None:
        del self._binding  # It would keep the whole session alive.
        self._by_row.clear()

    def _grow(self, room: int) -> None:
        """Move everything that is kept by cache row into arrays of `room` rows."""
        for name, shape in self._session.inputs.items():
            if 'capacity' in shape:
                grown = np.zeros([size if isinstance(size, int) else room for size in shape], 'f')
                if (old := self._by_row.get(name)) is not None:
                    grown[tuple(map(slice, old.shape))] = old
                self._by_row[name] = grown
        caches = {name: array for name, array in self._by_row.items() if name.startswith('past.')}
        self._binding = self._session.bind(
            {(name, present_name(name)): array for name, array in caches.items()}
        )
        self._room = room


def _bias(chunk: Chunk, part: range) -> Floats:
    """[1, 1, len(part), cached and new rows]: 0 where a row sees another."""
    if chunk.visible is None:
        visible = np.tri(len(part), part.stop, part.start, dtype=bool)
    else:
        visible = chunk.visible[part.start : part.stop, : part.stop]
    bias = np.zeros((1, 1, len(part), chunk.start + part.stop), np.float32)
    bias[0, 0, :, chunk.start :][~visible] = _HIDDEN
    return bias
