"""The `Decoder` of a language model that is compiled to one graph for each layer."""

from collections.abc import Generator, Sequence
from pathlib import Path

import numpy as np

from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.kv_cache import LayerRunner
from axvlm_ros.backends.axera.layer_inputs import MaskLayout, layer_inputs
from axvlm_ros.backends.axera.npu import Npu
from axvlm_ros.backends.axera.shape_groups import ForwardPass, ShapeGroups
from axvlm_ros.backends.tokenizer_file import check_vocabulary
from axvlm_ros.engine import Cancel, Chunk, Decoder, Floats
from axvlm_ros.engine.decoder import zero_padded
from axvlm_ros.errors import BadRequestError


class NpuDecoder(Decoder):
    def __init__(
        self,
        npu: Npu,
        runner: LayerRunner,
        shapes: ShapeGroups,
        layout: MaskLayout,
        embeddings: Array,
        folder: Path,
        deepstack: int = 0,
    ) -> None:
        self.capacity = shapes.capacity
        self._npu = npu
        self._runner = runner
        self._shapes = shapes
        self._layout = layout
        self._embeddings = embeddings
        self._folder = folder
        self._input_width = (1 + deepstack) * shapes.width
        self._may_hold_nan = False

    def embed(self, ids: Sequence[int]) -> Floats:
        check_vocabulary(ids, len(self._embeddings), self._folder)
        return zero_padded(self._embeddings[list(ids)], self._input_width)

    def feed(self, chunk: Chunk, cancel: Cancel) -> Floats:
        return np.array(list(self.feed_lazily(chunk, cancel)), dtype=np.float32)

    def feed_lazily(self, chunk: Chunk, cancel: Cancel) -> Generator[Floats, None, None]:
        """The post graph runs once for each output, so a rejected draft costs it no run."""
        total = chunk.start + len(chunk.embeddings)
        if total > self.capacity:
            raise BadRequestError(f'{total} tokens exceed the {self.capacity} that the NPU holds.')
        steps = self._plan(chunk)
        with self._npu.in_use(cancel):
            if self._may_hold_nan and not chunk.start:
                self._runner.clear()
                self._may_hold_nan = False
            for step in steps:
                self._runner.run(step, layer_inputs(chunk, step, self._layout), cancel)
                for output in chunk.outputs:
                    if 0 <= (index := chunk.start + output - step.start) < step.num_tokens:
                        cancel.check()
                        logits = self._runner.logits(index)
                        self._may_hold_nan |= not np.isfinite(logits).all()
                        yield logits

    def cost(self, start: int, total: int) -> float:
        return self._shapes.cost(start, total)

    def _plan(self, chunk: Chunk) -> list[ForwardPass]:
        total = chunk.start + len(chunk.embeddings)
        if self._layout is MaskLayout.IN_PLACE and chunk.visible is not None:
            # An in-place decode graph uses the position id as the cache index. Packing breaks that.
            return list(self._shapes.plan(chunk.start, total, prefill_until=total))
        # A picture's tokens have a row and a column, and a decode graph takes only one position.
        in_picture = (chunk.positions != chunk.positions[0]).any(axis=0)
        in_picture |= chunk.embeddings[:, self._shapes.width :].any(axis=1)
        end = chunk.start + len(np.trim_zeros(in_picture, 'b'))
        steps = list(self._shapes.plan(chunk.start, total, prefill_until=end))
        if any(step.group.seq_len == 1 and step.start < end for step in steps):
            raise BadRequestError(
                f'A picture ends at token {end:,}, but this build of the model takes pictures only '
                f'among its first {self.reach:,}. Send fewer pictures.'
            )
        return steps

    @property
    def reach(self) -> int:
        return self._shapes.reach

    def worth_keeping(self, cached: int, total: int) -> int:
        past_lens = [group.past_len for group in self._shapes.prefill]
        may_be_packed = self._layout is MaskLayout.IN_PLACE and total <= self.reach
        may_hold_picture = self._shapes.axes > 1 and cached < self.reach
        if cached + 1 < total and (may_be_packed or may_hold_picture):
            cached = min(cached, past_lens[-1])  # Either needs prefill.
        starts = [cached, *(length for length in reversed(past_lens) if length < cached)]
        return min(starts, key=lambda start: self._shapes.cost(start, total))
