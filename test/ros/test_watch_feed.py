"""A NaN must never be shown as a state, but from a server that gives no probabilities."""

import math
from types import SimpleNamespace
from unittest import mock

import pytest

from axvlm_ros.dispatch import watch
from axvlm_ros.dispatch.health import Health, Level
from axvlm_ros.ros.tools import watch_feed

WATCHING, BLIND = Health(Level.OK, 'Watching.'), Health(Level.ERROR, 'The camera is blind.')
NO_PROBABILITIES = Health(Level.WARN, watch.NO_PROBABILITIES)
LATE = Health(Level.WARN, 'Its reading is 8 s late.')


@pytest.mark.parametrize(
    ('steps', 'expected'),
    [
        ([([True, 0.9], WATCHING)], True),
        ([([0.9], None), ([True], None)], True),
        ([([False, math.nan], None)], None),
        ([([False, math.nan], BLIND)], None),
        ([([True, math.nan], LATE)], None),
        ([([False, math.nan], NO_PROBABILITIES), ([True, math.nan], BLIND)], True),
        ([([False, 0.1], WATCHING), ([math.nan], WATCHING)], None),
        ([([False, math.nan], NO_PROBABILITIES)], False),
        ([([False, math.nan], NO_PROBABILITIES), ([math.nan], NO_PROBABILITIES)], None),
    ],
)
def test_the_two_topics_become_one_reading(steps, expected, monkeypatch):
    monkeypatch.setattr(watch_feed, '_PAIRING', 0.0)
    node = mock.Mock()
    feed = watch_feed.WatchFeed(node, '/vlm/watch/door')
    on_state, on_number = (call.args[2] for call in node.create_subscription.call_args_list)
    for values, health in steps:
        for value in values:
            (on_state if isinstance(value, bool) else on_number)(SimpleNamespace(data=value))
        reading = feed.take(health)
    assert reading.state is expected
    assert feed.take(health) is None
