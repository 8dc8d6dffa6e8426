"""What each wording and model is worth, best first."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from axvlm_ros.dispatch.thresholds import Thresholds
from axvlm_ros.replay.search.wording import counted
from axvlm_ros.replay.tuning.groups import Groups
from axvlm_ros.replay.tuning.scoring import Scores
from axvlm_ros.replay.tuning.statistics import Estimate, auc, is_better, precision, share
from axvlm_ros.replay.tuning.thresholds import (
    OFF,
    ON,
    UNJUDGED,
    UNSURE,
    States,
    cross_validate,
    fit,
    states_of,
)


@dataclass
class Result:
    scores: Scores
    thresholds: Thresholds
    """Fitted to all frames."""
    held_out: States
    auc: Estimate
    precision: Estimate | None
    recall: Estimate | None
    unsure: Estimate | None
    is_tied: bool = False
    """Whether these labels cannot tell it from the best. The best is so too."""
    warnings: list[str] = field(default_factory=list)

    @property
    def is_usable(self) -> bool:
        return self.auc.value > 0.5 and ON in states_of(self.thresholds, self.scores.probabilities)


@dataclass(frozen=True)
class Ranking:
    results: list[Result]
    failures: list[Scores]
    """Those with too few probabilities to judge."""
    warnings: list[str]


def rank(all_scores: Sequence[Scores], groups: Groups) -> Ranking:
    """The usable first, by AUC; then by the share that is right when held out, and the margin."""
    judged = [(scores, evaluate(scores, groups)) for scores in all_scores]
    results = [result for _, result in judged if result]

    def merit(result: Result) -> tuple[float, ...]:
        is_right = result.held_out == np.where(groups.labels, ON, OFF)
        known = np.nan_to_num(result.scores.probabilities, nan=0.5)
        distance = groups.means(known, True).mean() - groups.means(known, False).mean()
        right = round(groups.weights @ is_right, 9)
        return result.is_usable, round(result.auc.value, 9), right, distance

    results.sort(key=merit, reverse=True)
    for result in results:
        best = results[0].scores.probabilities
        result.is_tied = not is_better(best, result.scores.probabilities, groups)
    warnings = []
    if tied := [str(n) for n, result in enumerate(results, 1) if result.is_tied][1:]:
        others = ' or '.join(filter(None, [', '.join(tied[:-1]), tied[-1]]))
        warnings.append(
            f'These labels cannot tell number 1 from {others}: their order may be luck. '
            'Label more scenes, above all hard ones.'
        )
    if any(UNJUDGED in result.held_out for result in results):
        warnings.append(
            'Some figures are unknown, and the thresholds untested: once a group and its '
            'neighbours are held out, one class has no frame left to fit to. Label at least '
            'two scenes of each class, well apart.'
        )
    return Ranking(results, [scores for scores, result in judged if not result], warnings)


def evaluate(scores: Scores, groups: Groups) -> Result | None:
    """None if most frames, or all of one class, have no probability."""
    probabilities, missing = scores.probabilities, int(np.isnan(scores.probabilities).sum())
    if 2 * missing > len(probabilities) or not (thresholds := fit(probabilities, groups)):
        return None
    states = cross_validate(probabilities, groups)
    fitted = _shares(states_of(thresholds, probabilities), groups)
    precise, recall, unsure = map(_widened, _shares(states, groups), fitted)
    result = Result(scores, thresholds, states, auc(probabilities, groups), precise, recall, unsure)
    if result.auc.high < 0.5:
        result.warnings.append(
            'It is inverted: it says yes where the labels say no. Ask the opposite question.'
        )
    elif result.auc.value <= 0.5:
        result.warnings.append('On these labels it is no better than chance. Try other words.')
    elif not result.is_usable:
        result.warnings.append(
            'It would never turn on: no threshold keeps its false alarms rare. Try other words.'
        )
    elif result.auc.low <= 0.5:
        result.warnings.append('These labels are too few to tell it from chance. Label more.')
    if missing:
        result.warnings.append(
            f'It has no probability for {counted(missing, "frame")}, counted as unsure. '
            + scores.problem
        )
    return result


def _shares(states: States, groups: Groups) -> list[Estimate | None]:
    """Precision, recall and the share that is unsure."""
    is_judged, is_yes_judged = UNJUDGED not in states, UNJUDGED not in states[groups.labels]
    return [
        precision(states == ON, groups) if is_judged else None,
        share(states == ON, groups, groups.labels) if is_yes_judged else None,
        share(states == UNSURE, groups, np.full(len(states), True)) if is_judged else None,
    ]


def _widened(held_out: Estimate | None, fitted: Estimate | None) -> Estimate | None:
    """One group can move a threshold far, so the folds' thresholds are not the suggested ones.

    An interval of the folds alone holds the truth about those only 80 to 90% of the time.
    """
    if not (held_out and fitted):
        return held_out
    return Estimate(held_out.value, min(held_out.low, fitted.low), max(held_out.high, fitted.high))
