import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from axvlm_ros.replay.tuning.groups import Groups, Moment, group_frames
from axvlm_ros.replay.tuning.thresholds import (
    OFF,
    ON,
    UNJUDGED,
    UNSURE,
    cross_validate,
    fit,
    states_of,
)

PROBABILITIES = st.lists(st.floats(0, 1) | st.sampled_from([0, 0.3, 1]), min_size=1, max_size=8)


def sample(yes, no):
    numbers = np.arange(len(yes) + len(no))
    return np.array([*yes, *no], float), Groups(numbers < len(yes), numbers)


@pytest.mark.parametrize(
    ('yes', 'no', 'expected'),
    [
        ([0.9, 0.95], [0.0, 0.3], (0.7, 0.5)),
        ([0.0031, 0.2], [0.0001, 0.0019], (0.0027, 0.0023)),
        ([1.0], [0.0], (0.67, 0.33)),
        ([0.4, 0.9, 0.9], [0.1, 0.1, 0.6], (0.8, 0.2)),
    ],
)
def test_thresholds_are_short_numbers_between_the_classes(yes, no, expected):
    assert fit(*sample(yes, no)) == expected


@given(PROBABILITIES, PROBABILITIES)
def test_the_rounded_thresholds_are_valid_and_no_cut_costs_less(yes, no):
    on_above, off_below = fit(*sample(yes, no))
    assert 0 <= off_below <= on_above <= 1

    def cost(cut, miss, false_alarm):
        return miss * np.mean(np.array(yes) <= cut) + false_alarm * np.mean(np.array(no) > cut)

    cuts = [cut for cut in (0, *yes, *no) if cut < 1]
    assert cost(on_above, 1, 3) <= min(cost(cut, 1, 3) for cut in cuts) + 1e-9
    assert cost(off_below, 3, 1) <= min(cost(cut, 3, 1) for cut in cuts) + 1e-9


def test_a_group_is_judged_by_thresholds_that_never_saw_it():
    values = np.array([0.9, 0.9, 0.25, 0.25, 0.1, 0.1, 0.1])
    groups = Groups(np.arange(7) < 4, np.array([0, 1, 2, 2, 3, 4, 5]))
    assert states_of(fit(values, groups), values).tolist() == [ON] * 4 + [OFF] * 3
    assert cross_validate(values, groups).tolist() == [ON, ON, OFF, OFF, OFF, OFF, OFF]


def test_a_neighbour_of_the_other_class_is_held_out_too():
    values, labels = np.array([0.9, 0.9, 0.45, 0.1, 0.1, 0.44]), [True] * 3 + [False] * 3
    views = np.random.default_rng(0).integers(0, 256, (6, 24, 32, 3), np.uint8)

    def state(seconds):
        moments = [[Moment('drive', each)] for each in (0, 100, 200, 300, 400, seconds)]
        return cross_validate(values, group_frames(labels, views, moments))[2]

    assert (state(500), state(205)) == (OFF, UNSURE)


def test_a_class_of_one_group_is_not_judged():
    states = cross_validate(*sample([0.9, 0.8], [0.1]))
    assert states.tolist() == [ON, ON, UNJUDGED]
