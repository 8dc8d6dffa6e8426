"""Serialize a `GraphSpec` in the ONNX file format."""

from __future__ import annotations

import math
from collections.abc import Mapping

import onnx
from onnx import helper, numpy_helper

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.graph_spec import ExternalTensor, GraphSpec, Node, Subgraph, Value

_CONTRIB = 'com.microsoft'


def serialize(spec: GraphSpec) -> bytes:
    graph = helper.make_graph(
        [_node(node, spec.outputs) for node in spec.nodes],
        'graph',
        [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), shape)
            for name, (dtype, shape) in spec.inputs.items()
        ],
        [_output_info(name) for name in spec.outputs.values()],
        [_initializer(name, data, spec.weights_file) for name, data in spec.constants.items()],
    )
    opsets = [helper.make_opsetid('', 21), helper.make_opsetid(_CONTRIB, 1)]
    return bytes(helper.make_model(graph, opset_imports=opsets, ir_version=10).SerializeToString())


def _node(node: Node, output_names: Mapping[Value, str]) -> onnx.NodeProto:
    op_type = node.op_type.removeprefix('ms.')
    attributes = {
        name: _subgraph(value, output_names) if isinstance(value, Subgraph) else value
        for name, value in node.attributes.items()
    }
    return helper.make_node(
        op_type,
        [output_names.get(value, value) for value in node.inputs],
        [output_names.get(value, value) for value in node.outputs],
        domain='' if op_type == node.op_type else _CONTRIB,
        **attributes,
    )


def _subgraph(subgraph: Subgraph, output_names: Mapping[Value, str]) -> onnx.GraphProto:
    nodes = [_node(node, output_names) for node in subgraph.nodes]
    return helper.make_graph(nodes, subgraph.output, [], [_output_info(subgraph.output)])


def _output_info(name: str) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)


def _initializer(name: Value, data: Tensor | ExternalTensor, file: str) -> onnx.TensorProto:
    if not isinstance(data, ExternalTensor):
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
