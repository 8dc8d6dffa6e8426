"""A graph as plain data, between the code that builds it and the code that saves it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Tensor

Value = str
"""The name of a tensor in a graph."""


class Node(NamedTuple):
    kind: str
    inputs: list[Value]
    results: list[Value]
    attributes: dict[str, Any]


class Branch(NamedTuple):
    """An attribute of `If`: nodes that may read any value around them."""

    nodes: list[Node]
    result: Value


class Stored(NamedTuple):
    """A constant in the weights file."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int


@dataclass
class Outline:
    weights_file: str
    inputs: dict[Value, tuple[np.dtype[Any], tuple[int | str, ...]]] = field(default_factory=dict)
    constants: dict[Value, Tensor | Stored] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[Value, str] = field(default_factory=dict)
    """The name under which each of these values leaves the graph."""
