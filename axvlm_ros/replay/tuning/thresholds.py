"""Fitting a watch's thresholds, and judging them on groups that they were not fitted to."""

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.dispatch.thresholds import Thresholds
from axvlm_ros.replay.tuning.groups import Floats, Groups, Mask

ON, UNSURE, OFF, UNJUDGED = 1, 0, -1, -2
States = NDArray[np.int_]

_STATES = {True: ON, None: UNSURE, False: OFF}
_ODDS = 3  # A state changes only where the labels are three to one for it.


def states_of(thresholds: Thresholds, probabilities: Floats) -> States:
    """A frame with no probability is unsure."""
    return np.array([_STATES[thresholds.verdict(each)] for each in probabilities], int)


def fit(probabilities: Floats, groups: Groups, among: Mask | bool = True) -> Thresholds | None:
    """The cuts of least cost, where yes and no weigh the same. None unless there are both."""
    used = among & ~np.isnan(probabilities)
    labels, weights = groups.labels[used], groups.weights[used]
    if labels.all() or not labels.any():
        return None
    edges, places = np.unique(np.append(probabilities[used], [0, 1]), return_inverse=True)

    def share_below(label: bool) -> Floats:
        """For each gap between two edges."""
        own = weights * (labels == label)
        return np.asarray(np.bincount(places[:-2], own, len(edges)).cumsum()[:-1] / own.sum())

    misses, false_alarms = share_below(True), 1 - share_below(False)
    on = np.round(misses + _ODDS * false_alarms, 9).argmin()
    off = np.round(_ODDS * misses + false_alarms, 9).argmin()
    return Thresholds(_in_gap(edges[on:], 2 / 3), _in_gap(edges[off:], 1 / 3))


def cross_validate(probabilities: Floats, groups: Groups) -> States:
    """Each frame's state, under thresholds that were fitted without its group and its neighbours.

    If that leaves nothing to fit to, its whole class is UNJUDGED: the rest would be a biased part.
    """
    states = np.full(len(probabilities), UNJUDGED)
    for group in range(len(groups)):
        if thresholds := fit(probabilities, groups, groups.apart_from(group)):
            own = groups.numbers == group
            states[own] = states_of(thresholds, probabilities[own])
    states[np.isin(groups.labels, groups.labels[states == UNJUDGED])] = UNJUDGED
    return states


def _in_gap(edges: Floats, share: float) -> float:
    """About that far from the first edge to the second, with no more digits than it takes."""
    low, width = float(edges[0]), float(edges[1] - edges[0])
    exact = low + share * width
    rounded = (round(exact, digits) for digits in range(2, 16))
    return next((each for each in rounded if abs(each - exact) < width / 6), low)
