"""Write an ONNX graph, streaming its weights to disk as they are added."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import TracebackType
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.outline import Branch, Node, Outline, Stored, Value
from axvlm_ros.extras import needs

__all__ = ['Graph', 'Operand', 'Value', 'row_blocks']

Operand = Value | Tensor | float | Sequence[int] | None
"""A value, a constant (Python floats become float32 and ints int64), or an omitted input."""

_Self = TypeVar('_Self', bound='Graph')

_PAGE = 4096
_SMALL = 4 * _PAGE
"""Equal constants up to this size are stored once, and so stay in the CPU's cache."""
_BLOCK = 1 << 22


class Graph:
    """A graph that is saved as `path` when its `with` block ends; weights go in a file beside it.

    With `int8`, `layers.linear` stores and multiplies its large matrices in 8 bits.
    """

    def __init__(self, path: Path, *, int8: bool = True) -> None:
        self.path = path
        self.int8 = int8
        self._outline = Outline(path.with_suffix('.weights').name)
        self._weights = path.with_suffix('.weights').open('wb')
        self._numbers = itertools.count()
        self._small: dict[tuple[str, tuple[int, ...], bytes], Value] = {}

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._weights.close()
        if kind is None:
            with needs('cpu'):  # Only a conversion should pay for importing onnx: over a second.
                from axvlm_ros.backends.onnx.protobuf import serialized
            self.path.write_bytes(serialized(self._outline))

    def input(self, name: str, dtype: DTypeLike, *shape: int | str) -> Value:
        """Declare an input, unless it is declared already. A named dimension may vary."""
        self._outline.inputs.setdefault(name, (np.dtype(dtype), shape))
        return name

    def output(self, name: str, value: Value) -> None:
        """Make a node's float32 result an output."""
        self._outline.outputs[value] = name

    def op(self, kind: str, *inputs: Operand, **attributes: Any) -> Value:
        """Add a node with one result. `ms.Name` is an operator of ONNX Runtime's own domain."""
        return self.ops(kind, 1, *inputs, **attributes)[0]

    def ops(self, kind: str, count: int, *inputs: Operand, **attributes: Any) -> list[Value]:
        """Add a node with `count` results."""
        values = [self._value(operand) for operand in inputs]
        results = [self._name(kind) for _ in range(count)]
        self._outline.nodes.append(Node(kind, values, results, attributes))
        return results

    def either(
        self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]
    ) -> Value:
        """The float32 result of one of two parts; the nodes of the other do not run."""
        return self.op(
            'If', condition, then_branch=self._branch(then), else_branch=self._branch(otherwise)
        )

    def constant(self, array: Tensor) -> Value:
        """Add a constant; every kind of float is stored as float32."""
        dtype = array.dtype if array.dtype.kind in 'iub' else np.dtype(np.float32)
        if array.size * dtype.itemsize > _SMALL:
            return self._stored(array, dtype)
        array = array.astype(dtype)
        key = (dtype.str, array.shape, array.tobytes())
        if key not in self._small:
            self._small[key] = self._name('constant')
            self._outline.constants[self._small[key]] = array
        return self._small[key]

    def _stored(self, array: Tensor, dtype: np.dtype[Any]) -> Value:
        self._weights.write(bytes(-self._weights.tell() % _PAGE))  # Lets the runtime map it.
        name = self._name('weight')
        self._outline.constants[name] = Stored(dtype, array.shape, self._weights.tell())
        for block in row_blocks(array):
            self._weights.write(np.ascontiguousarray(block, dtype).data)
        return name

    def _branch(self, build: Callable[[], Value]) -> Branch:
        nodes, first = self._outline.nodes, len(self._outline.nodes)
        result = build()
        branch = Branch(nodes[first:], result)
        del nodes[first:]
        return branch

    def _name(self, stem: str) -> Value:
        return f'{stem}.{next(self._numbers)}'

    def _value(self, operand: Operand) -> Value:
        if operand is None:
            return ''
        return operand if isinstance(operand, str) else self.constant(np.asarray(operand))


def row_blocks(array: Tensor) -> Iterator[Tensor]:
    """Views of a few million values each, cut along the first axis."""
    step = max(1, _BLOCK * len(array) // array.size)
    return (array[start : start + step] for start in range(0, len(array), step))
