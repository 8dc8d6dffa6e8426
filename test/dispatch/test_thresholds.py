import math

from axvlm_ros.dispatch.thresholds import Thresholds


def test_yes_is_above_one_threshold_and_no_is_at_or_below_the_other():
    verdicts = map(Thresholds(0.7, 0.3).verdict, [0.71, 0.7, 0.31, 0.3, math.nan])
    assert list(verdicts) == [True, None, None, False, None]
