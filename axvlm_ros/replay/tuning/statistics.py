"""Estimates with 95% intervals, in which each group of frames is one observation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from axvlm_ros.replay.tuning.groups import Floats, Groups, Mask

_Z = 1.959963984540054


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def proportion(value: float, trials: float) -> Estimate:
    """Wilson's interval, with continuity correction.

    A group that is partly right varies less than a coin, so it holds for fractions too.
    """
    return _score_interval(value, lambda p: p * (1 - p) / trials, 0.5 / trials)


def share(is_counted: Mask, groups: Groups, among: Mask) -> Estimate:
    """Of those frames. Groups of unequal size are fewer trials: Kish's effective sample size."""
    sizes = np.bincount(groups.numbers[among])
    return proportion(is_counted[among].mean(), sizes.sum() ** 2 / (sizes**2).sum())


def precision(is_on: Mask, groups: Groups) -> Estimate | None:
    """Its interval joins those of the hits and the false alarms, by Zou and Donner's MOVER.

    So a few long stretches of no leave it in doubt, even if they had no false alarm.
    """
    if not is_on.any():
        return None
    hits, alarms = (
        Estimate(*(among.sum() * each for each in share(is_on, groups, among)))
        for among in (groups.labels, ~groups.labels)
    )

    def is_plausible(p: float) -> bool:
        excess = (1 - p) * hits.value - p * alarms.value  # 0 at the true precision.
        hit, alarm = (hits.low, alarms.high) if excess > 0 else (hits.high, alarms.low)
        return abs(excess) <= math.hypot((1 - p) * (hits.value - hit), p * (alarms.value - alarm))

    return _interval(groups.labels[is_on].mean(), is_plausible)


def auc(probabilities: Floats, groups: Groups) -> Estimate:
    """The area under the ROC curve. Newcombe's interval, unlike DeLong's, has a width at 1."""
    yes, no = _placements(probabilities, groups)
    others = (len(yes) + len(no)) / 2 - 1

    def variance(area: float) -> float:
        shared = (1 - area) / (2 - area) + area / (1 + area)
        return area * (1 - area) * (1 + others * shared) / (len(yes) * len(no))

    return _score_interval(float(yes.mean()), variance)


def is_better(probabilities: Floats, others: Floats, groups: Groups) -> bool:
    """Whether the first has the larger AUC beyond chance, by DeLong's paired test.

    Each class gets the variance of one more group that goes the other way. Without that, a few
    groups that happen to agree would look like certainty.
    """
    pairs = zip(_placements(probabilities, groups), _placements(others, groups), strict=True)
    gains = [first - second for first, second in pairs]
    if min(map(len, gains)) < 2:
        return False
    variance = sum((gain.var(ddof=1) + 0.25 / len(gain)) / len(gain) for gain in gains)
    return bool(gains[0].mean() > _Z * math.sqrt(variance))


def _placements(probabilities: Floats, groups: Groups) -> tuple[Floats, Floats]:
    """For each group of yes, and of no: the share of the other class that it is in order with.

    A tie counts half, and a frame with no probability ties with all.
    """
    is_known = ~np.isnan(probabilities)
    values, places = np.unique(np.nan_to_num(probabilities), return_inverse=True)

    def lead_over(label: bool) -> Floats:
        """For each frame, the share of that class below it, less the share above it."""
        weights = groups.weights * (groups.labels == label)
        at = np.bincount(places, weights * is_known, len(values)) / weights.sum()
        return np.asarray(is_known * (2 * at.cumsum() - at - at.sum())[places])

    yes, no = groups.means(lead_over(False), True), groups.means(lead_over(True), False)
    return (1 + yes) / 2, (1 - no) / 2


def _score_interval(
    value: float, variance: Callable[[float], float], slack: float = 0.0
) -> Estimate:
    """The true values that `value` lies within `_Z` of their own standard errors of."""
    return _interval(value, lambda p: abs(p - value) <= slack + _Z * math.sqrt(variance(p)))


def _interval(value: float, is_plausible: Callable[[float], bool]) -> Estimate:
    value = min(max(round(float(value), 12), 0.0), 1.0)  # Sums of weights are not exact.

    def bound(outside: float) -> float:
        inside = value
        for _ in range(50):
            middle = (inside + outside) / 2
            if is_plausible(middle):
                inside = middle
            else:
                outside = middle
        return inside

    return Estimate(value, bound(0.0), bound(1.0))
