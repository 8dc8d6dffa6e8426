"""The `Decoder` of a language model that is compiled to one graph for each layer."""

from collections.abc import Sequence

import numpy as np

from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.kv_cache import LayerRunner
from axvlm_ros.backends.axera.layer_inputs import MaskLayout, layer_inputs
from axvlm_ros.backends.axera.npu import Npu
from axvlm_ros.backends.axera.shape_groups import ShapeGroups
from axvlm_ros.engine import Cancel, Chunk, Decoder, Floats
from axvlm_ros.errors import BadRequestError


class NpuDecoder(Decoder):
    def __init__(
        self,
        npu: Npu,
        runner: LayerRunner,
        shapes: ShapeGroups,
        layout: MaskLayout,
        embeddings: Array,
    ) -> None:
        self.capacity = shapes.capacity
        self._npu = npu
        self._runner = runner
        self._shapes = shapes
        self._layout = layout
        self._embeddings = embeddings
        self._may_hold_nan = False

    def embed(self, ids: Sequence[int]) -> Floats:
        return np.asarray(self._embeddings[list(ids)], dtype=np.float32)

    def feed(self, chunk: Chunk, cancel: Cancel) -> Floats:
        total = chunk.start + len(chunk.embeddings)
        if total > self.capacity:
            raise BadRequestError(f'{total} tokens exceed the {self.capacity} that the NPU holds.')
        # An in-place decode graph uses the position id as the cache index. Packing breaks that.
        force_prefill = self._layout is MaskLayout.IN_PLACE and chunk.visible is not None
        logits = []
        with self._npu.in_use(cancel):
            if self._may_hold_nan and not chunk.start:
                self._runner.clear()
                self._may_hold_nan = False
            for step in self._shapes.plan(chunk.start, total, force_prefill=force_prefill):
                self._runner.run(step, layer_inputs(chunk, step, self._layout), cancel)
                for output in chunk.outputs:
                    if 0 <= (index := chunk.start + output - step.start) < step.num_tokens:
                        cancel.check()
                        logits.append(self._runner.logits(index))
        stacked = np.array(logits, dtype=np.float32)
        self._may_hold_nan |= not np.isfinite(stacked).all()
        return stacked

    @property
    def reach(self) -> int:
        return self._shapes.reach

    def worth_keeping(self, cached: int, total: int) -> int:
        past_lens = [group.past_len for group in self._shapes.prefill]
        if self._layout is MaskLayout.IN_PLACE and cached + 1 < total <= self.reach:
            cached = min(cached, past_lens[-1])  # These may be packed, and so need prefill.
        starts = [cached, *(length for length in reversed(past_lens) if length < cached)]
        return min(starts, key=lambda start: self._shapes.cost(start, total))
