from contextlib import nullcontext

import pytest

from axvlm_ros.replay import executors


@pytest.fixture
def seen(small_vlm, monkeypatch):
    """Lends the verbs the real model that is already loaded; fills with each task it is given."""
    seen = []

    def answer_task(vlm, task, settings, real=executors.answer_task):
        seen.append(task)
        return real(vlm, task, settings)

    monkeypatch.setattr(executors, 'load', lambda *_, **__: nullcontext(small_vlm))
    monkeypatch.setattr(executors, 'answer_task', answer_task)
    return seen
