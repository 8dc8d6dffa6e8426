from contextlib import nullcontext

import pytest

from axvlm_ros.replay import looks


@pytest.fixture
def seen(small_vlm, monkeypatch):
    """Lends the verbs the real model that is already loaded; fills with each look it is given."""
    seen = []

    def answer_look(vlm, look, settings, real=looks.answer_look):
        seen.append(look)
        return real(vlm, look, settings)

    monkeypatch.setattr(looks, 'load', lambda *_, **__: nullcontext(small_vlm))
    monkeypatch.setattr(looks, 'answer_look', answer_look)
    return seen
