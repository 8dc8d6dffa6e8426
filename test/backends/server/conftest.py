import pytest

import axvlm_ros
from test.backends.server.scripted import ScriptedServer


@pytest.fixture(autouse=True)
def no_key(monkeypatch):
    monkeypatch.delenv('AXVLM_API_KEY', raising=False)


@pytest.fixture
def server():
    with ScriptedServer() as scripted:
        yield scripted


@pytest.fixture
def vlm(server):
    with axvlm_ros.load(server.url) as loaded:
        yield loaded
