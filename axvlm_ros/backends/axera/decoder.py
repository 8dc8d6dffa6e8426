"""A language model compiled one graph a layer."""

from collections.abc import Sequence

import numpy as np

from axvlm_ros.backends.axera.feeds import Convention, layer_feed
from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.geometry import Geometry
from axvlm_ros.backends.axera.npu import Npu
from axvlm_ros.backends.axera.stack import Stack
from axvlm_ros.engine import Cancel, Chunk, Decoder, Floats
from axvlm_ros.errors import BadRequestError


class NpuDecoder(Decoder):
    def __init__(
        self, npu: Npu, stack: Stack, geometry: Geometry, convention: Convention, embeddings: Array
    ) -> None:
        self.capacity = geometry.capacity
        self._npu = npu
        self._stack = stack
        self._geometry = geometry
        self._convention = convention
        self._embeddings = embeddings
        self._may_hold_nan = False

    def embed(self, ids: Sequence[int]) -> Floats:
        return np.asarray(self._embeddings[list(ids)], dtype=np.float32)

    def feed(self, chunk: Chunk, cancel: Cancel) -> Floats:
        total = chunk.start + len(chunk.embeddings)
        if total > self.capacity:
            raise BadRequestError(f'{total} tokens exceed the {self.capacity} that the NPU holds.')
        # A graph that decodes in place takes a position for a cache row, which packing breaks.
        insist = self._convention is Convention.IN_PLACE and chunk.visible is not None
        logits = []
        with self._npu.in_use():
            if self._may_hold_nan and not chunk.start:
                self._stack.clear()
                self._may_hold_nan = False
            for step in self._geometry.plan(chunk.start, total, insist_on_prefill=insist):
                self._stack.run(step, layer_feed(chunk, step, self._convention), cancel)
                for row in chunk.outputs:
                    if 0 <= (within := chunk.start + row - step.start) < step.rows:
                        cancel.check()
                        logits.append(self._stack.logits(within))
        stacked = np.array(logits, dtype=np.float32)
        self._may_hold_nan |= not np.isfinite(stacked).all()
        return stacked

    @property
    def reach(self) -> int:
        return self._geometry.reach

    def worth_keeping(self, cached: int, total: int) -> int:
        rungs = [group.history for group in self._geometry.prefill]
        if self._convention is Convention.IN_PLACE and cached + 1 < total <= self.reach:
            cached = min(cached, rungs[-1])  # These may be packed questions, which need prefill.
        starts = [cached, *(rung for rung in reversed(rungs) if rung < cached)]
        return min(starts, key=lambda start: self._geometry.cost(start, total))
