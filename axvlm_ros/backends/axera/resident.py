"""Running the layers with the KV cache left on the device, as the vendor's C++ does.

A layer's `K_cache` and `V_cache` buffers serve all its shape groups, so they can be the cache. Each
layer reads the one before it in place, and all read one mask and one set of positions. A token
then moves its embedding, a mask, one cache row a layer and its logits.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.geometry import CACHES, Geometry, Pass
from axvlm_ros.backends.axera.graph import Graph, Tensors
from axvlm_ros.backends.axera.ports import Buffer
from axvlm_ros.backends.axera.stack import Stack
from axvlm_ros.engine import Cancel, Floats

_BF16_BYTES = 2


class _Wiring:
    """A graph's buffers by name."""

    def __init__(self, graph: Graph) -> None:
        if graph.ports is None:
            raise LookupError("axengine's private names are not those of 0.1.3")
        self.ports = graph.ports
        self.inputs = _named(graph.inputs, self.ports.inputs)
        self.outputs = _named(graph.outputs, self.ports.outputs)

    def bind(self, name: str, buffer: Buffer) -> None:
        self.ports.bind(list(self.inputs).index(name), buffer)


class ResidentStack(Stack):
    """Between `connect` and `disconnect`, the layers' public `run` must not be used."""

    def __init__(self, layers: Sequence[Graph], post: Graph, geometry: Geometry) -> None:
        self._layers = [_Wiring(layer) for layer in layers]
        self._post = _Wiring(post)
        self._ports = self._post.ports
        self._cache_row = geometry.cache_width * _BF16_BYTES
        self._hidden_row = geometry.width * _BF16_BYTES
        self._logits = np.empty(*post.outputs[0]['output'])
        self._rebound: list[tuple[_Wiring, str]] = []

    def connect(self) -> None:
        self._ports.enter()
        first = self._layers[0].inputs
        for before, layer in pairwise(self._layers):
            shared = {'input': before.outputs['output'], 'indices': first['indices']}
            for name, buffer in (shared | {'mask': first['mask']}).items():
                layer.bind(name, buffer)
                self._rebound.append((layer, name))
        self.clear()

    def disconnect(self) -> None:
        while self._rebound:
            layer, name = self._rebound.pop()
            layer.bind(name, layer.inputs[name])

    def clear(self) -> None:
        self._ports.enter()
        for layer in self._layers:
            for name in CACHES:
                self._ports.write(layer.inputs[name], np.zeros(layer.inputs[name].size, np.uint8))

    def run(self, step: Pass, feed: Mapping[str, Array], cancel: Cancel) -> None:
        self._ports.enter()
        for name, array in feed.items():
            self._ports.write(self._layers[0].inputs[name], array)
        offset, size = step.start * self._cache_row, step.rows * self._cache_row
        for layer in self._layers:
            cancel.check()
            layer.ports.execute(step.group.number)
            for cache, new_rows in CACHES.items():
                self._ports.copy(layer.inputs[cache], offset, layer.outputs[new_rows], 0, size)

    def logits(self, row: int) -> Floats:
        [target], hidden = self._post.inputs.values(), self._layers[-1].outputs['output']
        self._ports.copy(target, 0, hidden, row * self._hidden_row, self._hidden_row)
        self._ports.execute(0)
        self._ports.read(self._post.outputs['output'], self._logits)
        return self._logits.astype(np.float32).ravel()


def _named(groups: Sequence[Tensors], buffers: Sequence[Buffer]) -> dict[str, Buffer]:
    """Each buffer must hold its tensor in every group, as nothing after this checks a size."""
    named = dict(zip(groups[0], buffers, strict=False))
    for tensors in groups:
        for name, (shape, dtype) in tensors.items():
            if named[name].size < np.prod(shape) * dtype.itemsize:
                raise LookupError(f'the buffer of {name} is smaller than the tensor')
    return named
