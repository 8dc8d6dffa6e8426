import pytest

import axvlm_ros
from axvlm_ros.backends.server import reasoning_guard, retry
from test.backends.server.scripted import PATIENCE, ScriptedServer


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv('AXVLM_API_KEY', raising=False)


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    """Retries do not wait, and a slow machine sends no probe that would take a scripted reply."""
    monkeypatch.setattr(retry, 'BACKOFF', (0,) * len(retry.BACKOFF))
    monkeypatch.setattr(reasoning_guard, 'PROBE_AFTER', PATIENCE)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def vlm(server):
    with axvlm_ros.load(server.url) as loaded:
        yield loaded


@pytest.fixture
def direct(vlm):
    """A model that has been seen to answer without reasoning."""
    vlm.ask(None)
    return vlm
