from onnx import TensorProto, helper

from axvlm_ros.backends.onnx.probe_model import matmul_integer_model


def test_the_bytes_equal_those_that_the_onnx_package_writes():
    types = {'a': TensorProto.UINT8, 'b': TensorProto.INT8, 'y': TensorProto.INT32}
    a, b, y = (helper.make_tensor_value_info(name, kind, None) for name, kind in types.items())
    node = helper.make_node('MatMulInteger', ['a', 'b'], ['y'])
    graph = helper.make_graph([node], 'probe', [a, b], [y])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid('', 21)], ir_version=10)
    assert matmul_integer_model() == model.SerializeToString()
