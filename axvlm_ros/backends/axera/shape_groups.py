"""The static shapes that a layer was compiled for, and how to split a sequence into them.

A shape group is the vendor's term for one of the sets of tensor shapes that a graph accepts.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16

from axvlm_ros.backends.axera.graph import Graph

KV_NAMES = {'K_cache': 'K_cache_out', 'V_cache': 'V_cache_out'}
"""Each KV cache input of a layer, and the output that holds the new tokens' keys or values."""
_INPUT_TYPES = dict.fromkeys([*KV_NAMES, 'input', 'mask'], np.dtype(bfloat16))


class ShapeGroup(NamedTuple):
    """Takes up to `seq_len` new tokens after up to `past_len` cached ones. Decode has one."""

    past_len: int
    seq_len: int
    id: int
    indices_shape: tuple[int, ...]
    """Of the position ids, which the vendor calls `indices`."""
    indices_dtype: str

    @property
    def cost(self) -> float:
        """Its estimated time in decode steps, however much of its input is padding.

        A fit to the vendor's timings. It is not measured, so that a prompt is always split alike.
        """
        return 1 if self.seq_len == 1 else self.seq_len / 32 * (1 + self.past_len / 256)


class ForwardPass(NamedTuple):
    """One run of all layers, which caches `num_tokens` tokens from the index `start`."""

    group: ShapeGroup
    start: int
    num_tokens: int


@dataclass(frozen=True)
class ShapeGroups:
    width: int
    """The hidden size."""
    cache_width: int
    """The size of one token's keys, or values, in one layer."""
    decode: tuple[ShapeGroup, ...]
    """Sorted by `past_len`, like `prefill`."""
    prefill: tuple[ShapeGroup, ...]

    @classmethod
    def from_layer(cls, layer: Graph) -> 'ShapeGroups':
        types = {name: tensor.dtype for name, tensor in layer.inputs[0].items()}
        types.pop('indices', None)
        has_inputs = types == _INPUT_TYPES and 'indices' in layer.inputs[0]
        if not has_inputs or not layer.outputs[0].keys() >= {*KV_NAMES.values(), 'output'}:
            raise layer.mismatch(f'is no attention layer: it takes {", ".join(layer.inputs[0])}')
        groups = []
        for index, inputs in enumerate(layer.inputs):
            indices = inputs['indices']
            seq_len = indices.shape[-1]
            past_len = inputs['mask'].shape[-1] - seq_len
            groups.append(ShapeGroup(past_len, seq_len, index, indices.shape, indices.dtype.name))
        decode = tuple(sorted(group for group in groups if group.seq_len == 1))
        if not decode:
            raise layer.mismatch('has no shape group for one token')
        return cls(
            width=layer.inputs[0]['input'].shape[-1],
            cache_width=layer.inputs[decode[0].id]['K_cache'].shape[-1],
            decode=decode,
            prefill=tuple(sorted(group for group in groups if group.seq_len > 1)),
        )

    @property
    def groups(self) -> tuple[ShapeGroup, ...]:
        return self.decode + self.prefill

    @property
    def capacity(self) -> int:
        """The context length."""
        return self.decode[-1].past_len

    @property
    def reach(self) -> int:
        """The maximum prefill length: tokens beyond it have to be decoded one by one."""
        last = self.prefill[-1].past_len + self.prefill[-1].seq_len if self.prefill else 0
        return min(last, self.capacity)

    def decode_group(self, cached: int) -> ShapeGroup:
        return next(group for group in self.decode if group.past_len > cached)

    def plan(self, start: int, total: int, *, force_prefill: bool = False) -> Iterator[ForwardPass]:
        """Chunked prefill: the passes that take the KV cache from `start` tokens to `total`.

        Tokens are decoded where that is cheaper than a padded chunk, unless `force_prefill`.
        """

        def beats_decode(group: ShapeGroup, num_tokens: int) -> bool:
            return num_tokens > (0 if force_prefill else group.cost)

        while start < total:
            group = next((group for group in self.prefill if group.past_len >= start), None)
            if not group or not beats_decode(group, min(group.seq_len, total - start)):
                group = self.decode_group(start)
            end = min(start + group.seq_len, total)
            if group.seq_len > 1 and start < (last := self.prefill[-1]).past_len < end:
                # Stop where the last group can still take over, if enough would be left for it.
                end = last.past_len if beats_decode(last, min(total, self.reach) - end) else end
            yield ForwardPass(group, start, end - start)
            start = end

    def cost(self, start: int, total: int) -> float:
        return sum(step.group.cost for step in self.plan(start, total))

    def __str__(self) -> str:
        decode = ', '.join(str(group.past_len) for group in self.decode)
        past = ', '.join(str(group.past_len) for group in self.prefill)
        prefill = f'chunks of {self.prefill[0].seq_len} after {past} rows' if past else 'none'
        widths = f'width {self.width}, KV width {self.cache_width}'
        return f'{widths}; decode: {decode} rows; prefill: {prefill}'
