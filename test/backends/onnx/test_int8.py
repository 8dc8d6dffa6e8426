"""W8A8 matrix multiplication against float64."""

import ml_dtypes
import numpy as np
import pytest

from axvlm_ros.backends.onnx import int8
from axvlm_ros.backends.onnx.layers import linear
from test.backends.onnx.tiny import run_graph


@pytest.fixture(autouse=True, params=['native', 'saturating'])
def cpu(request, monkeypatch):
    """This CPU's own quantisation, and the one for CPUs that saturate."""
    if request.param == 'saturating':
        monkeypatch.setattr(int8, 'saturates', lambda: True)


def matmul(folder, activations, weight, **options):
    bias = np.linspace(-1e-6, 1e-6, len(weight))

    def build(graph, x):
        return linear(graph, x, weight, bias, **options)

    return run_graph(folder, build, activations.astype(np.float32)) - bias


def worst_error(folder, activations, weight, **options):
    """The largest relative error of any token."""
    exact = activations @ weight.astype(np.float64).T
    error = matmul(folder, activations, weight, **options) - exact
    return (np.linalg.norm(error, axis=-1) / np.linalg.norm(exact, axis=-1)).max()


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize('inputs', [512, 560, 513])
@pytest.mark.parametrize('count', [1, 40])
def test_any_input_size_gives_a_small_error_at_a_quarter_of_the_bytes(tmp_path, inputs, count):
    weight = normal(400, inputs).astype(ml_dtypes.bfloat16)
    assert worst_error(tmp_path, normal(1, count, inputs), weight) < 0.02
    assert (tmp_path / 'part.weights').stat().st_size < 1.2 * weight.size


def test_an_outlier_channel_does_not_cost_the_others_their_precision(tmp_path):
    activations, weight = normal(1, 20, 512), normal(400, 512)
    activations[..., 7] = 60  # One scale for the raw token would err by 14%.
    weight[:, 7] /= 60
    assert worst_error(tmp_path, activations, weight) < 0.02


def test_a_known_activation_scale_lowers_the_error(tmp_path):
    act_scale = np.exp(1.5 * normal(512)).astype(np.float32)
    activations, weight = normal(1, 20, 512) * act_scale, normal(400, 512)
    hinted = worst_error(tmp_path, activations, weight, act_scale=act_scale)
    assert hinted < 0.8 * worst_error(tmp_path, activations, weight)


def test_extreme_sums_do_not_saturate(tmp_path):
    weight = normal(400, 512)
    assert worst_error(tmp_path, weight[None, :20], weight) < 0.02


def test_no_pair_of_products_can_overflow_int16(monkeypatch):
    monkeypatch.setattr(int8, 'saturates', lambda: True)
    weight = np.sign(normal(400, 512)) * normal(400, 1)  # Every value is its row's extreme.
    quantized, _, _ = int8._quantize_weight(np.vstack([weight, normal(400, 512)]), 1, np.eye(64))
    for side in (np.maximum, np.minimum):
        assert np.abs(255 * side(quantized, 0).reshape(-1, 2, 800).sum(axis=1)).max() < 2**15


def test_weights_use_the_whole_int8_range_on_a_cpu_that_does_not_saturate(monkeypatch):
    monkeypatch.setattr(int8, 'saturates', lambda: False)
    weight = normal(400, 512) + 1
    quantized, scales, zero_points = int8._quantize_weight(weight, 1, np.eye(64))
    assert np.ptp(quantized.astype(int), axis=0).min() >= 253
    assert (
        np.abs((quantized.astype(int) - zero_points) * scales - weight.T) < 0.501 * scales
    ).all()


def test_each_token_has_its_own_scale(tmp_path):
    activations = normal(2, 3, 512) * np.array([1e4, 1, 1e-3])[:, None]
    assert worst_error(tmp_path, activations, normal(400, 512)) < 0.02


def test_zero_activations_and_zero_weights_give_zeros(tmp_path):
    activations, weight = normal(1, 2, 512), normal(400, 512)
    activations[0, 0] = weight[5] = 0
    result = matmul(tmp_path, activations, weight)[0]
    np.testing.assert_allclose([*result[0], *result[:, 5]], 0, atol=1e-9)


def test_a_matrix_of_several_blocks_is_written_whole(tmp_path):
    activations, weight = normal(1, 2, 512), normal(9000, 512)
    assert worst_error(tmp_path, activations, weight) < 0.02
    assert worst_error(tmp_path, activations, weight, exact=True) < 1e-5
