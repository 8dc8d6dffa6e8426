"""The layers and their KV cache, and the plain way to run them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import numpy as np
from ml_dtypes import bfloat16

from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.geometry import CACHES, Geometry, Pass
from axvlm_ros.backends.axera.graph import Graph
from axvlm_ros.engine import Cancel, Floats


class Stack(ABC):
    @abstractmethod
    def clear(self) -> None:
        """Zero the cache. A mask hides a row only if it is finite."""

    @abstractmethod
    def run(self, step: Pass, feed: Mapping[str, Array], cancel: Cancel) -> None:
        """Take `feed` through every layer, and cache the new rows."""

    @abstractmethod
    def logits(self, row: int) -> Floats:
        """[vocabulary], for a row of the last pass."""


class HostStack(Stack):
    """Keeps the cache in arrays, which axengine's `run` copies whole for every token."""

    def __init__(self, layers: Sequence[Graph], post: Graph, geometry: Geometry) -> None:
        self._layers, self._post = layers, post
        rows = max(layers[0].inputs[g.number]['K_cache'].shape[1] for g in geometry.groups)
        self._shape = (len(layers), len(CACHES), 1, rows, geometry.cache_width)
        self.hidden: Array = np.empty(0)
        """[1, P, width]: what the last layer gave in the last pass."""
        self.clear()

    def clear(self) -> None:
        self._caches = np.zeros(self._shape, dtype=bfloat16)

    def run(self, step: Pass, feed: Mapping[str, Array], cancel: Cancel) -> None:
        group, feed = step.group, dict(feed)
        shape = self._layers[0].inputs[group.number]['K_cache'].shape
        for layer, caches in zip(self._layers, self._caches, strict=True):
            cancel.check()
            for name, cache in zip(CACHES, caches, strict=True):
                # A group with no history takes a dummy, of another width.
                feed[name] = cache[:, : shape[1]] if group.history else np.zeros(shape, bfloat16)
            outputs = layer.run(feed, group.number)
            for name, cache in zip(CACHES.values(), caches, strict=True):
                cache[:, step.start : step.start + step.rows] = outputs[name][:, : step.rows]
            feed['input'] = outputs['output']
        self.hidden = feed['input']

    def logits(self, row: int) -> Floats:
        name, tensor = self._post.first_input
        outputs = self._post.run({name: self.hidden[0, row].reshape(tensor.shape)})
        return outputs['output'].astype(np.float32).ravel()
