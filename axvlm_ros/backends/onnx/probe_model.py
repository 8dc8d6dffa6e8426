"""The one-node ONNX model with which `int8.saturates` tests the CPU.

Every load runs it, and importing `onnx` takes a second, so it is encoded here without that package.
The field numbers are those of onnx.proto.
"""

from __future__ import annotations

_UINT8, _INT8, _INT32 = 2, 3, 6  # TensorProto.DataType

_FIELD_NUMBERS = {
    'ModelProto': {'ir_version': 1, 'graph': 7, 'opset_import': 8},
    'OperatorSetIdProto': {'domain': 1, 'version': 2},
    'GraphProto': {'node': 1, 'name': 2, 'input': 11, 'output': 12},
    'NodeProto': {'input': 1, 'output': 2, 'op_type': 4},
    'ValueInfoProto': {'name': 1, 'type': 2},
    'TypeProto': {'tensor_type': 1},
    'TypeProto.Tensor': {'elem_type': 1},
}


def matmul_integer_model() -> bytes:
    """The serialized model of `y = MatMulInteger(a, b)`: uint8 times int8, of any shapes."""
    graph = _message(
        'GraphProto',
        node=_message('NodeProto', input=['a', 'b'], output='y', op_type='MatMulInteger'),
        name='probe',
        input=[_tensor_info('a', _UINT8), _tensor_info('b', _INT8)],
        output=_tensor_info('y', _INT32),
    )
    opset = _message('OperatorSetIdProto', domain='', version=21)
    return _message('ModelProto', ir_version=10, graph=graph, opset_import=opset)


def _tensor_info(name: str, elem_type: int) -> bytes:
    tensor = _message('TypeProto.Tensor', elem_type=elem_type)
    return _message('ValueInfoProto', name=name, type=_message('TypeProto', tensor_type=tensor))


def _message(proto: str, **fields: int | str | bytes | list[str] | list[bytes]) -> bytes:
    """A message in protobuf's wire format. A list is a repeated field."""
    return b''.join(
        _field(_FIELD_NUMBERS[proto][name], value)
        for name, values in fields.items()
        for value in (values if isinstance(values, list) else [values])
    )


def _field(number: int, value: int | str | bytes) -> bytes:
    """Every tag, integer and length here is below 128, so each varint is one byte."""
    if isinstance(value, int):
        return bytes([number << 3, value])
    payload = value.encode() if isinstance(value, str) else value
    return bytes([number << 3 | 2, len(payload)]) + payload  # Wire type 2 is length-delimited.
