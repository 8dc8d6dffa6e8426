"""The tiny MiniCPM-V-4 in the vendor's package, with its chunk size and context length."""

import numpy as np
import pytest

import axvlm_ros
from axvlm_ros.engine import Cancel, Request, Turn
from axvlm_ros.errors import BadRequestError
from test.families.tiny import pattern
from test.simulator.npu import PROVIDERS, assert_close

pytest_plugins = ['test.simulator.fixtures']

PICTURE = pattern(640, 480)
QUESTIONS = [
    'Is there a person?',
    'Is the door open?',
    'Is the floor wet?',
    'Is it dark?',
    'Is there a chair?',
    'Is the light on?',
    'Is there a dog in front of me?',
    'Is the path clear?',
]


def generate(vlm, request, monkeypatch):
    """The generated ids except the last, and the logits of each step."""
    feed, logits = vlm.decoder.feed_lazily, []
    with monkeypatch.context() as patch:
        patch.setattr(
            vlm.decoder, 'feed_lazily', lambda *a: (logits.append(row) or row for row in feed(*a))
        )
        vlm.answer(request)
    return [int(row.argmax()) for row in logits[:-1]], np.array(logits)


@pytest.mark.parametrize('in_place', [False, True], ids=['appended', 'in_place'])
@pytest.mark.parametrize('count', [0, 1, 2])
def test_an_answer_has_the_references_logits(npu, tiny_minicpm, monkeypatch, count, in_place):
    pictures, reference = [PICTURE, pattern(90, 300)][:count], tiny_minicpm.reference
    request = Request('Is it wet?', pictures, history=[Turn('What?', 'A dog.')], max_tokens=6)
    prompt = reference.ids(pictures, 'What?', 'A dog.', 'Is it wet?')
    with axvlm_ros.load(tiny_minicpm.package(in_place=in_place), max_tiles=0) as vlm:
        assert vlm.family.prompt(request).ids == prompt
        answer, logits = generate(vlm, request, monkeypatch)
    assert_close(logits, reference.logits(pictures, prompt + answer)[len(prompt) - 1 :])


@pytest.mark.parametrize('provider', PROVIDERS)
def test_image_embeddings_match_the_reference(npu, tiny_minicpm, provider):
    with axvlm_ros.load(tiny_minicpm.package(), npu_provider=provider) as vlm:
        [insert] = vlm.family.prompt(Request(pictures=[PICTURE])).inserts
        vectors = insert.source.encode(Cancel())
    np.testing.assert_allclose(vectors, tiny_minicpm.reference.image_embeddings(PICTURE), atol=1e-4)


def test_the_channel_order_can_be_reversed_with_a_warning(npu, tiny_minicpm, caplog):
    with axvlm_ros.load(tiny_minicpm.package(), npu_channel_order='bgr') as vlm:
        [insert] = vlm.family.prompt(Request(pictures=[PICTURE])).inserts
        vectors = insert.source.encode(Cancel())
    expected = tiny_minicpm.reference.image_embeddings(PICTURE[..., ::-1].copy())
    np.testing.assert_allclose(vectors, expected, atol=1e-4)
    assert 'swaps red and blue' in caplog.text


def test_options_that_it_cannot_use_are_named_and_harmless(npu, tiny_minicpm, caplog):
    caplog.set_level('INFO')
    axvlm_ros.load(tiny_minicpm.package(), max_tiles=4, cpu_resolution=7).close()
    assert 'max_tiles is 4, and is ignored' in caplog.text
    assert 'cpu_resolution is unused, as the model runs on the NPU' in caplog.text


@pytest.mark.parametrize('in_place', [False, True], ids=['appended', 'in_place'])
def test_eight_questions_take_one_chunk_and_keep_their_probabilities(npu, tiny_minicpm, in_place):
    one_chunk = [('layer', 1)] * 3
    with axvlm_ros.load(tiny_minicpm.package(in_place=in_place)) as vlm:
        alone = [vlm.ask(PICTURE, question, yes_no=True).probabilities[0] for question in QUESTIONS]
        assert np.ptp(alone) > 0.05
        for encoders in [], [('minicpm_tower', 0), ('resampler', 0)]:
            npu.runs.clear()
            together = vlm.check(PICTURE, QUESTIONS)
            assert [run for run in npu.runs if run[0] != 'post'] == encoders + one_chunk
            assert together == pytest.approx(alone, abs=0.005)
            vlm.forget()


def test_another_picture_is_never_answered_from_the_cache(npu, tiny_minicpm):
    other = 255 - PICTURE
    with axvlm_ros.load(tiny_minicpm.package()) as vlm:
        first, second = vlm.check(other, QUESTIONS[:1]), vlm.check(PICTURE, QUESTIONS[:1])
        assert vlm.check(other, QUESTIONS[:1]) == first != second


def test_a_full_cache_ends_the_answer_with_its_reason(npu, tiny_minicpm):
    with axvlm_ros.load(tiny_minicpm.package(chunk=32, decode=(127,), prefill=(0, 96))) as vlm:
        answer = vlm.ask(PICTURE, 'What is it?', max_tokens=500)
        assert answer.finish_reason == 'context'
        assert answer.usage.prompt_tokens + answer.usage.generated_tokens == 127 + 1
        with pytest.raises(BadRequestError, match='but the model holds 127'):
            vlm.ask([PICTURE, PICTURE])
