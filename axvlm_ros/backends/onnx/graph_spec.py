"""A graph as plain data, which `GraphBuilder` fills in without importing `onnx`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Tensor

Value = str
"""The name of a tensor in a graph."""


class Node(NamedTuple):
    op_type: str
    inputs: list[Value]
    outputs: list[Value]
    attributes: dict[str, Any]


class Subgraph(NamedTuple):
    """A branch of an `If` node. Its nodes may read any value of the enclosing graph."""

    nodes: list[Node]
    output: Value


class ExternalTensor(NamedTuple):
    """A constant in the weights file (ONNX's external data)."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    offset: int


@dataclass
class GraphSpec:
    weights_file: str
    inputs: dict[Value, tuple[np.dtype[Any], tuple[int | str, ...]]] = field(default_factory=dict)
    constants: dict[Value, Tensor | ExternalTensor] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)
    outputs: dict[Value, str] = field(default_factory=dict)
    """Maps each output value to its public name."""
