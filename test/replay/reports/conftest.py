import pytest

from axvlm_ros.replay import executors
from test.replay.reports.answering import Colours


@pytest.fixture(autouse=True)
def colours(monkeypatch, tmp_path):
    """Every test works in its own folder, with `Colours` for a model."""
    colours = Colours()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(executors.LocalExecutor, 'model', lambda *_: None)
    monkeypatch.setattr(executors, 'answer_task', colours.answer)
    return colours
