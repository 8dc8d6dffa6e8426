import logging

import pytest

from axvlm_ros.cli.terminal import show_progress
from axvlm_ros.loading import is_url, load
from axvlm_ros.replay import executors
from test.replay.tuning.gauge import Gauge


@pytest.fixture(autouse=True)
def events(monkeypatch, caplog):
    """Every model but a server is a `Gauge`; fills with their loads and closes."""
    events = []
    monkeypatch.setattr(
        executors, 'load', lambda name, **_: load(name) if is_url(name) else Gauge(name, events)
    )
    monkeypatch.setattr(logging.getLogger('axvlm_ros'), 'handlers', [])
    with caplog.at_level(logging.INFO, 'axvlm_ros'):
        show_progress()
        yield events
