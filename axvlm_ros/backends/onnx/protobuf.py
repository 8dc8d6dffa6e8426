"""An `Outline` in the ONNX file format."""

from __future__ import annotations

import math
from collections.abc import Mapping

import onnx
from onnx import helper, numpy_helper

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.outline import Branch, Node, Outline, Stored, Value

_CONTRIB = 'com.microsoft'


def serialized(outline: Outline) -> bytes:
    graph = helper.make_graph(
        [_node(node, outline.outputs) for node in outline.nodes],
        'graph',
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (dtype, shape) in outline.inputs.items()
        ],
        [_result(name) for name in outline.outputs.values()],
        [_constant(name, data, outline.weights_file) for name, data in outline.constants.items()],
    )
    opsets = [helper.make_opsetid('', 21), helper.make_opsetid(_CONTRIB, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def _node(node: Node, renamed: Mapping[Value, str]) -> onnx.NodeProto:
    kind = node.kind.removeprefix('ms.')
    attributes = {
        name: _branch(value, renamed) if isinstance(value, Branch) else value
        for name, value in node.attributes.items()
    }
    return helper.make_node(
        kind,
        [renamed.get(value, value) for value in node.inputs],
        [renamed.get(value, value) for value in node.results],
        domain='' if kind == node.kind else _CONTRIB,
        **attributes,
    )


def _branch(branch: Branch, renamed: Mapping[Value, str]) -> onnx.GraphProto:
    nodes = [_node(node, renamed) for node in branch.nodes]
    return helper.make_graph(nodes, branch.result, [], [_result(branch.result)])


def _result(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


def _constant(name: Value, data: Tensor | Stored, file: str) -> onnx.TensorProto:
    if not isinstance(data, Stored):
        return numpy_helper.from_array(data, name)
    tensor = onnx.TensorProto(
        name=name,
        dims=data.shape,
        data_type=helper.np_dtype_to_tensor_dtype(data.dtype),
        data_location=onnx.TensorProto.EXTERNAL,
    )
    length = math.prod(data.shape) * data.dtype.itemsize
    for key, value in {'location': file, 'offset': data.offset, 'length': length}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor
