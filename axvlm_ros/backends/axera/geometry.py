"""The shapes that a layer was compiled for, and the cheapest way through them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from ml_dtypes import bfloat16

from axvlm_ros.backends.axera.graph import Graph

CACHES = {'K_cache': 'K_cache_out', 'V_cache': 'V_cache_out'}
"""Each cache input, and the output that has its new rows."""
_INPUT_TYPES = dict.fromkeys([*CACHES, 'input', 'mask'], np.dtype(bfloat16))


class Group(NamedTuple):
    """A shape group: it takes `rows` new rows after as many as `history` cached ones."""

    history: int
    rows: int
    number: int
    indices_shape: tuple[int, ...]
    indices_type: str

    @property
    def cost(self) -> float:
        """About how many decode steps it is worth, however full it is.

        A fit to the vendor's timings. It is not measured, so that a prompt always takes one route.
        """
        return 1 if self.rows == 1 else self.rows / 32 * (1 + self.history / 256)


class Pass(NamedTuple):
    """One trip through the layers, which fills `rows` cache rows from `start`."""

    group: Group
    start: int
    rows: int


@dataclass(frozen=True)
class Geometry:
    width: int
    cache_width: int
    decode: tuple[Group, ...]
    """By history, like `prefill`."""
    prefill: tuple[Group, ...]

    @classmethod
    def of(cls, layer: Graph) -> 'Geometry':
        types = {name: tensor.dtype for name, tensor in layer.inputs[0].items()}
        types.pop('indices', None)
        is_plain = types == _INPUT_TYPES and 'indices' in layer.inputs[0]
        if not is_plain or not layer.outputs[0].keys() >= {*CACHES.values(), 'output'}:
            raise layer.mismatch(f'is no attention layer: it takes {", ".join(layer.inputs[0])}')
        groups = []
        for number, inputs in enumerate(layer.inputs):
            indices = inputs['indices']
            rows = indices.shape[-1]
            history = inputs['mask'].shape[-1] - rows
            groups.append(Group(history, rows, number, indices.shape, indices.dtype.name))
        decode = tuple(sorted(group for group in groups if group.rows == 1))
        if not decode:
            raise layer.mismatch('has no shape group for one token')
        return cls(
            width=layer.inputs[0]['input'].shape[-1],
            cache_width=layer.inputs[decode[0].number]['K_cache'].shape[-1],
            decode=decode,
            prefill=tuple(sorted(group for group in groups if group.rows > 1)),
        )

    @property
    def groups(self) -> tuple[Group, ...]:
        return self.decode + self.prefill

    @property
    def capacity(self) -> int:
        return self.decode[-1].history

    @property
    def reach(self) -> int:
        """The most rows that prefill alone can cache."""
        last = self.prefill[-1].history + self.prefill[-1].rows if self.prefill else 0
        return min(last, self.capacity)

    def decode_group(self, cached: int) -> Group:
        return next(group for group in self.decode if group.history > cached)

    def plan(self, start: int, total: int, *, insist_on_prefill: bool = False) -> Iterator[Pass]:
        """The passes that take the cache from `start` rows to `total`."""

        def pays(group: Group, rows: int) -> bool:
            return rows > (0 if insist_on_prefill else group.cost)

        while start < total:
            group = next((group for group in self.prefill if group.history >= start), None)
            if not group or not pays(group, min(group.rows, total - start)):
                group = self.decode_group(start)
            end = min(start + group.rows, total)
            if group.rows > 1 and start < (last := self.prefill[-1]).history < end:
                # Stop where the last group can still take over, if enough would be left for it.
                end = last.history if pays(last, min(total, self.reach) - end) else end
            yield Pass(group, start, end - start)
            start = end

    def cost(self, start: int, total: int) -> float:
        return sum(step.group.cost for step in self.plan(start, total))

    def __str__(self) -> str:
        decode = ', '.join(str(group.history) for group in self.decode)
        ladder = ', '.join(str(group.history) for group in self.prefill)
        prefill = f'chunks of {self.prefill[0].rows} after {ladder} rows' if ladder else 'none'
        widths = f'width {self.width}, KV width {self.cache_width}'
        return f'{widths}; decode: {decode} rows; prefill: {prefill}'
