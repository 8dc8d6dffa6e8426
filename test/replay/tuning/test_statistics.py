import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit

from axvlm_ros.replay.tuning.groups import Groups, Moment, group_frames
from axvlm_ros.replay.tuning.ranking import evaluate
from axvlm_ros.replay.tuning.scoring import Scores
from axvlm_ros.replay.tuning.statistics import auc, is_better, precision, proportion


def singles(yes, no, frames=1):
    numbers = np.arange(yes + no).repeat(frames)
    return Groups(numbers < yes, numbers)


def result(probabilities, groups):
    return evaluate(Scores('', '', np.asarray(probabilities, float)), groups)


@pytest.mark.parametrize(('hits', 'trials'), [(0, 1), (1, 1), (0, 9), (3, 14), (14, 14), (90, 200)])
def test_a_proportion_has_scipys_interval(hits, trials):
    expected = stats.binomtest(hits, trials).proportion_ci(method='wilsoncc')
    assert proportion(hits / trials, trials) == pytest.approx((hits / trials, *expected))


def test_the_auc_is_mann_whitneys_with_ties_and_has_newcombes_interval():
    groups = singles(9, 14)
    values = np.round(expit(np.random.default_rng(0).normal(size=23) + groups.labels), 1)
    area = stats.mannwhitneyu(values[:9], values[9:]).statistic / (9 * 14)

    def excess(true):
        """Hanley and McNeil's variance, with the mean of the classes' sizes for each."""
        q1, q2 = true / (2 - true), 2 * true**2 / (1 + true)
        variance = (true * (1 - true) + 10.5 * (q1 + q2 - 2 * true**2)) / (9 * 14)
        return (true - area) ** 2 - stats.norm.ppf(0.975) ** 2 * variance

    bounds = optimize.brentq(excess, 0, area), optimize.brentq(excess, area, 1)
    assert auc(values, groups) == pytest.approx((area, *bounds))


def test_a_frame_with_no_probability_ties_with_all():
    assert auc(np.array([0.9, np.nan, 0.1, 0.2]), singles(2, 2)).value == 0.75


def test_intervals_have_a_width_when_everything_is_right():
    perfect = result([0.9] * 12 + [0.1] * 12, singles(12, 12))
    for estimate in (perfect.auc, perfect.precision, perfect.recall):
        assert estimate.value == 1
        assert 0.6 < estimate.low < 0.9
    assert perfect.unsure.value == 0
    assert perfect.unsure.high > 0.1


def test_denser_frames_change_no_figure():
    groups = singles(10, 10)
    values = expit(np.random.default_rng(1).normal(size=20) + 2 * groups.labels)
    once, often = result(values, groups), result(values.repeat(30), singles(10, 10, 30))
    for name in ('thresholds', 'auc', 'precision', 'recall', 'unsure'):
        assert tuple(getattr(often, name)) == pytest.approx(tuple(getattr(once, name)))


def test_precision_counts_each_frame_of_a_long_stretch_of_no():
    sizes = np.repeat([2, 38], 20)
    groups = Groups(np.repeat(np.arange(40) < 20, sizes), np.arange(40).repeat(sizes))
    is_alarm = np.concatenate([np.arange(size) < 4 for size in sizes])
    assert precision(is_alarm, groups).value == pytest.approx(40 / 120)
    assert precision(groups.labels, groups).low < 0.3  # One stretch in ten might be all alarms.


def test_more_frames_of_some_groups_move_no_threshold_and_narrow_no_interval():
    rng, groups = np.random.default_rng(1), singles(10, 10)
    values, repeats = expit(rng.normal(size=20) + 2 * groups.labels), rng.integers(1, 50, 20)
    dense = Groups(groups.labels.repeat(repeats), groups.numbers.repeat(repeats))
    once, often = result(values, groups), result(values.repeat(repeats), dense)
    assert often.thresholds == once.thresholds
    assert tuple(often.auc) == pytest.approx(tuple(once.auc))
    assert often.recall.low < proportion(often.recall.value, 10).low


def coverage(groups, noise, runs, distance=2.0):
    """How often each interval holds the true figure, where log odds are normal in each class."""
    yes, no, held = groups.labels.sum(), (~groups.labels).sum(), []
    for _ in range(runs):
        found = result(expit(noise() + distance * (groups.labels - 0.5)), groups)
        cuts = logit(np.array(found.thresholds))
        above_yes, above_no = (stats.norm.sf(cuts, mean) for mean in (distance / 2, -distance / 2))
        on, not_off = yes * above_yes + no * above_no
        truth = [
            (found.auc, stats.norm.cdf(distance / 2**0.5)),
            (found.precision, yes * above_yes[0] / on),
            (found.recall, above_yes[0]),
            (found.unsure, (not_off - on) / (yes + no)),
        ]
        held.append([estimate.low <= true <= estimate.high for estimate, true in truth])
    return np.mean(held, axis=0)


def test_intervals_hold_the_truth_on_photos():
    rng = np.random.default_rng(2)
    assert coverage(singles(12, 15), lambda: rng.normal(size=27), 200).min() >= 0.93


def test_intervals_hold_the_truth_on_a_drive_whose_errors_last():
    rng, seconds = np.random.default_rng(3), np.arange(0.0, 600, 2)
    views = rng.integers(0, 256, (len(seconds), 24, 32, 3), np.uint8)
    groups = group_frames(seconds % 60 < 15, views, [[Moment('drive', each)] for each in seconds])
    mixing = np.linalg.cholesky(np.exp(-abs(seconds[:, None] - seconds) / 20))

    def noise():
        return mixing @ rng.normal(size=len(seconds))

    assert coverage(groups, noise, 80).min() >= 0.93
    ungrouped = Groups(groups.labels, np.arange(len(seconds)))
    naive = [auc(expit(noise() + 2 * groups.labels), ungrouped) for _ in range(80)]
    assert np.mean([low <= stats.norm.cdf(2**0.5) <= high for _, low, high in naive]) < 0.8


@pytest.mark.parametrize(
    ('count', 'lead', 'least', 'most'), [(3, 0, 0, 0.07), (30, 0, 0, 0.07), (30, 2, 0.8, 1)]
)
def test_wordings_are_told_apart_only_if_they_differ(count, lead, least, most):
    rng, groups, told = np.random.default_rng(4), singles(count, count), []
    for _ in range(200):
        one, other = expit(rng.normal(size=(2, 2 * count)) + np.outer([1 + lead, 1], groups.labels))
        told.append(is_better(one, other, groups) or is_better(other, one, groups))
    assert least <= np.mean(told) <= most
