"""Frames come at a steady rate, each with its lag; the tests look at the last one."""

import pytest

from axvlm_ros.ros.delay import DdsDelay, HeaderDelay, StallDelay

NOW = 1_800_000_000


def by_dds(lags, *, is_same_host):
    delay = DdsDelay(is_same_host)
    seconds = [(10 * n, lag) for n, lag in enumerate(lags)]
    return [delay.measure(NOW + t - lag, NOW + t, t) for t, lag in seconds][-1]


def by_header(lags, clock_steps=()):
    delay, steps = HeaderDelay(), dict(clock_steps)
    for second, lag in enumerate(lags):
        robot_time = NOW + second + sum(step for at, step in steps.items() if at <= second)
        measured = delay.measure(NOW + second - lag, robot_time, second)
    return measured


def test_on_one_host_even_the_first_frame_can_be_late():
    assert by_dds([10], is_same_host=True) == 10


@pytest.mark.parametrize('offset', [0, -3600, 287 * 86400])
def test_from_another_host_only_what_exceeds_the_quickest_frame_is_delay(offset):
    assert by_dds([offset + 1, offset, offset], is_same_host=False) == 0
    lags = [offset + 1, offset, offset + 4, offset + 9]
    assert by_dds(lags, is_same_host=False) == pytest.approx(9, abs=0.05)


def test_another_host_whose_clock_is_set_back_is_not_late():
    assert by_dds([0, 0, 500, 500], is_same_host=False) == 0


@pytest.mark.parametrize('lags', [[0, 0, 10], [0.1, 0.6, 1.1, *[10.125] * 30], [500, 0, 10]])
def test_stamps_that_have_agreed_with_robot_time_show_delay(lags):
    assert by_header(lags) == pytest.approx(10, abs=0.05)


@pytest.mark.parametrize(
    'lags',
    [
        [600, 600, 610, 620],
        [-600, -600, -590],
        [0, 1, 2, 3, 4],
        [0, 0, 3600, 3600],
        [0, 0, 0, 3, 3, 3, 6],
        [-0.8, -0.8, 0, 0],
        [0, 0, -3600, -3600, 0],
        [n * 0.0002 for n in range(50_000)],
    ],
    ids=[
        'a paused bag',
        'ahead',
        'constant',
        'a new clock',
        'a loop',
        'corrected',
        'ahead for a while',
        'a bad crystal',
    ],
)
def test_stamps_on_another_clock_show_none(lags):
    assert by_header(lags) == pytest.approx(0, abs=0.001)


def test_a_late_frame_that_a_relay_repeats_stays_late():
    delay = HeaderDelay()
    delay.measure(NOW, NOW, 0)
    assert all(delay.measure(NOW + 1, NOW + t, t) > 9.9 for t in (11, 11.1, 11.2))


def test_robot_time_that_is_set_forward_makes_no_frame_late():
    assert by_header([0] * 5, clock_steps={2: 30}) == 0


def test_a_stall_of_the_node_counts_until_its_backlog_has_been_read():
    delay, measured = StallDelay(0.0), []
    for time in (0.1, 0.2, *(9.2 + tenths / 10 for tenths in range(36))):
        delay.tick(time)
        measured.append(round(delay.measure(time + 0.05)))
    assert measured == [0, 0, *[9] * 34, 0, 0]
