"""8-bit products against float64 ones."""

import ml_dtypes
import numpy as np
import pytest

from axvlm_ros.backends.onnx import int8
from axvlm_ros.backends.onnx.layers import linear
from test.backends.onnx.tiny import run_graph


@pytest.fixture(autouse=True, params=['native', 'in pairs'])
def cpu(request, monkeypatch):
    """What this CPU is found to take, and what every CPU must."""
    if request.param == 'in pairs':
        monkeypatch.setattr(int8, 'saturates', lambda: True)


def product(folder, rows, weight, **options):
    bias = np.linspace(-1e-6, 1e-6, len(weight))

    def build(graph, x):
        return linear(graph, x, weight, bias, **options)

    return run_graph(folder, build, rows.astype(np.float32)) - bias


def worst_error(folder, rows, weight, **options):
    """Relative, of the worst row."""
    exact = rows @ weight.astype(np.float64).T
    error = product(folder, rows, weight, **options) - exact
    return (np.linalg.norm(error, axis=-1) / np.linalg.norm(exact, axis=-1)).max()


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


@pytest.mark.parametrize('inputs', [512, 560, 513])
@pytest.mark.parametrize('count', [1, 40])
def test_any_width_errs_little_in_a_quarter_of_the_room(tmp_path, inputs, count):
    weight = normal(400, inputs).astype(ml_dtypes.bfloat16)
    assert worst_error(tmp_path, normal(1, count, inputs), weight) < 0.02
    assert (tmp_path / 'part.weights').stat().st_size < 1.2 * weight.size


def test_huge_channels_leave_room_for_the_others(tmp_path):
    rows, weight = normal(1, 20, 512), normal(400, 512)
    rows[..., 7] = 60  # One scale for the raw row would err by 14%.
    weight[:, 7] /= 60
    assert worst_error(tmp_path, rows, weight) < 0.02


def test_a_known_spread_lowers_the_error(tmp_path):
    spread = np.exp(1.5 * normal(512)).astype(np.float32)
    rows, weight = normal(1, 20, 512) * spread, normal(400, 512)
    hinted = worst_error(tmp_path, rows, weight, spread=spread)
    assert hinted < 0.8 * worst_error(tmp_path, rows, weight)


def test_extreme_sums_do_not_saturate(tmp_path):
    weight = normal(400, 512)
    assert worst_error(tmp_path, weight[None, :20], weight) < 0.02


def test_no_two_neighbours_can_overflow_sixteen_bits(monkeypatch):
    monkeypatch.setattr(int8, 'saturates', lambda: True)
    weight = np.sign(normal(400, 512)) * normal(400, 1)  # Every value is its row's extreme.
    levels, _, _ = int8._quantized(np.vstack([weight, normal(400, 512)]), 1, np.eye(64))
    for side in (np.maximum, np.minimum):
        assert np.abs(255 * side(levels, 0).reshape(-1, 2, 800).sum(axis=1)).max() < 2**15


def test_the_full_range_stands_for_the_weights_where_sums_are_exact(monkeypatch):
    monkeypatch.setattr(int8, 'saturates', lambda: False)
    weight = normal(400, 512) + 1
    levels, scales, zeros = int8._quantized(weight, 1, np.eye(64))
    assert np.ptp(levels.astype(int), axis=0).min() >= 253
    assert (np.abs((levels.astype(int) - zeros) * scales - weight.T) < 0.501 * scales).all()


def test_a_huge_row_does_not_drown_its_neighbours(tmp_path):
    rows = normal(2, 3, 512) * np.array([1e4, 1, 1e-3])[:, None]
    assert worst_error(tmp_path, rows, normal(400, 512)) < 0.02


def test_zero_rows_and_zero_weights_give_zeros(tmp_path):
    rows, weight = normal(1, 2, 512), normal(400, 512)
    rows[0, 0] = weight[5] = 0
    result = product(tmp_path, rows, weight)[0]
    np.testing.assert_allclose([*result[0], *result[:, 5]], 0, atol=1e-9)


def test_a_matrix_of_several_blocks_is_written_whole(tmp_path):
    rows, weight = normal(1, 2, 512), normal(9000, 512)
    assert worst_error(tmp_path, rows, weight) < 0.02
    assert worst_error(tmp_path, rows, weight, exact=True) < 1e-5
