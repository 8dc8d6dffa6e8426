import pytest

import axvlm_ros
from axvlm_ros.backends.server import retry
from test.backends.server.scripted import ScriptedServer


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv('AXVLM_API_KEY', raising=False)


@pytest.fixture(autouse=True)
def no_clock(monkeypatch):
    """Retries do not wait."""
    monkeypatch.setattr(retry, 'BACKOFF', (0,) * len(retry.BACKOFF))


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def vlm(server):
    with axvlm_ros.load(server.url) as loaded:
        yield loaded
