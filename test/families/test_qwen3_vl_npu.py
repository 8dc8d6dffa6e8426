"""The tiny Qwen3-VL on the simulator, with the vendor's chunks and context length."""

from dataclasses import replace
from functools import cache
from unittest import mock

import numpy as np
import pytest

import axvlm_ros
from axvlm_ros.backends.axera import decoder
from axvlm_ros.engine import Request, Turn
from axvlm_ros.errors import BadRequestError
from test.families import tiny_qwen3_vl
from test.families.test_minicpmv_npu import QUESTIONS, generate
from test.families.tiny import pattern
from test.simulator import qwen3_vl_packages as packages
from test.simulator.marks import on_every_device
from test.simulator.npu import assert_close

pytest_plugins = ['test.simulator.fixtures']

PICTURES = [pattern(640, 480), 255 - pattern(90, 300)]
ENCODER_RUN = ('qwen3_vl_network.tower', 0)


@pytest.fixture(scope='module')
def qwen(tmp_path_factory):
    class Qwen:
        checkpoint = tmp_path_factory.mktemp('checkpoint')
        reference = tiny_qwen3_vl.write(checkpoint)

        @classmethod
        @cache
        def package(cls, layout, **build):
            folder = tmp_path_factory.mktemp('package')
            return layout(folder, cls.checkpoint, packages.BUILD._replace(**build))

        @classmethod
        def load(cls, options, **build):
            package = cls.package(packages.int4, **build)
            return axvlm_ros.load(package, tokenizer=str(cls.checkpoint), **options)

    return Qwen


def assert_answers_as_the_reference(vlm, reference, pictures, monkeypatch):
    """Returns the passes of the prompt, as (first token, tokens, whether it is prefill)."""
    request = Request('Is it wet?', pictures, history=[Turn('What?', 'A dog.')], max_tokens=4)
    prompt = reference.ids(pictures, 'What?', 'A dog.', 'Is it wet?')
    assert vlm.family.prompt(request).ids == prompt
    monkeypatch.setattr(vlm, 'drafter', None)  # So that each token has a pass of its own.
    with mock.patch.object(decoder, 'layer_inputs', wraps=decoder.layer_inputs) as spy:
        answer, logits = generate(vlm, request, monkeypatch)
    assert len(answer) == 3
    assert_close(logits, reference.logits(pictures, prompt + answer)[len(prompt) - 1 :])

    steps = [call.args[1] for call in spy.call_args_list[: -len(answer)]]
    passes = [(step.start, step.num_tokens, step.group.seq_len > 1) for step in steps]
    decoded = {prompt[start] for start, _, is_prefill in passes if not is_prefill}
    assert reference.image_token not in decoded
    return passes


@on_every_device
def test_answers_on_no_one_and_two_pictures_have_the_references_logits(
    npu, qwen, monkeypatch, options
):
    with qwen.load(options) as vlm:
        assert vlm.facts['KV cache'] == options['npu_kv_cache']
        for count in range(3):
            vlm.forget()
            passes = assert_answers_as_the_reference(
                vlm, qwen.reference, PICTURES[:count], monkeypatch
            )
            assert [start for start, *_ in passes] == [0, 128, 256][: count + 1]


@on_every_device
def test_the_package_with_subfolders_has_the_references_logits(npu, qwen, monkeypatch, options):
    with axvlm_ros.load(qwen.package(packages.eight_bit), **options) as vlm:
        assert_answers_as_the_reference(vlm, qwen.reference, PICTURES[:1], monkeypatch)


def picture_end(reference, count):
    """The index after the last token of `count` pictures."""
    ids = reference.ids(PICTURES[:1] * count)
    return len(ids) - 1


@on_every_device
def test_a_pictures_last_token_gets_a_chunk_though_decode_would_be_faster(
    npu, qwen, monkeypatch, options
):
    end = picture_end(qwen.reference, 1)
    with qwen.load(options, chunk=end - 1, prefill=(0, end - 1)) as vlm:
        prompt = vlm.family.prompt  # Without its question, whose tokens would pay for the chunk.
        monkeypatch.setattr(vlm.family, 'prompt', lambda request: cut(prompt(request), end))
        npu.runs.clear()
        _, logits = generate(vlm, Request('What?', PICTURES[:1], max_tokens=1), monkeypatch)
    assert [group for name, group in npu.runs if name == 'layer'] == [1] * 5 + [2] * 5
    assert_close(
        logits, qwen.reference.logits(PICTURES[:1], qwen.reference.ids(PICTURES[:1]))[-2:-1]
    )


def cut(prompt, length):
    return replace(prompt, ids=prompt.ids[:length], positions=prompt.positions[:, :length])


@on_every_device
def test_a_picture_may_end_where_prefill_does_and_the_question_is_then_decoded(
    npu, qwen, monkeypatch, options
):
    end = picture_end(qwen.reference, 1)
    with qwen.load(options, prefill=(0, end - 128)) as vlm:
        passes = assert_answers_as_the_reference(vlm, qwen.reference, PICTURES[:1], monkeypatch)
    assert passes[:3] == [(0, end - 128, True), (end - 128, 128, True), (end, 1, False)]


def test_a_picture_beyond_prefill_is_refused_before_any_is_encoded(npu, qwen):
    with qwen.load({}) as vlm:
        npu.runs.clear()
        end = picture_end(qwen.reference, 9)
        message = f'Picture 9 ends at token {end:,}, .* first 1,280. Send 8 at most'
        with pytest.raises(BadRequestError, match=message):
            vlm.ask(PICTURES[:1] * 9, 'What?')
        assert not npu.runs
        assert vlm.ask(PICTURES[:1] * 8, 'What?', max_tokens=1).ok


@on_every_device
def test_packed_questions_and_a_reused_prefix_equal_single_fresh_ones(npu, qwen, options):
    def fresh(question):
        vlm.forget()
        return vlm.ask(PICTURES[0], question, yes_no=True).probabilities[0]

    def log_odds(probabilities):
        return np.log(probabilities) - np.log1p(np.negative(probabilities))

    with qwen.load(options) as vlm:
        alone = log_odds([fresh(question) for question in QUESTIONS[:4]])
        reused = [vlm.ask(PICTURES[0], question, yes_no=True) for question in QUESTIONS[:4]]
        vlm.forget()
        packed = vlm.check(PICTURES[0], QUESTIONS[:4])
    assert np.ptp(alone) > 0.15
    assert all(answer.usage.reused_tokens >= 128 for answer in reused)
    assert log_odds([a.probabilities[0] for a in reused]) == pytest.approx(alone, abs=0.03)
    assert log_odds(packed) == pytest.approx(alone, abs=0.03)


@on_every_device
def test_a_second_picture_after_a_cached_one_has_the_references_logits(
    npu, qwen, monkeypatch, options
):
    with qwen.load(options) as vlm:
        vlm.ask(PICTURES[0], 'What?', max_tokens=2)
        passes = assert_answers_as_the_reference(vlm, qwen.reference, PICTURES, monkeypatch)
    assert passes[0][0] >= 128


def test_a_draft_after_a_picture_has_the_references_logits(npu, qwen, monkeypatch):
    request = Request('What?', PICTURES[:1], max_tokens=6)
    with qwen.load({}) as vlm:
        vlm.answer(request)
        npu.runs.clear()
        answer, logits = generate(vlm, request, monkeypatch)
    prompt = qwen.reference.ids(PICTURES[:1], 'What?')
    assert_close(logits, qwen.reference.logits(PICTURES[:1], prompt + answer)[len(prompt) - 1 :])
    assert sum(name == 'layer' for name, _ in npu.runs) < 5 * len(answer)


def test_two_cameras_in_turn_are_encoded_once_each(npu, qwen, monkeypatch):
    # The real model's features are 43 times as large as these, and larger encoders' more so.
    monkeypatch.setattr('axvlm_ros.engine.prefix_cache.ENCODER_CACHE_BYTES', 1)
    with qwen.load({}) as vlm:
        answers = [vlm.check(picture, QUESTIONS[:1]) for picture in PICTURES * 3]
    assert npu.runs.count(ENCODER_RUN) == 2
    assert answers[0] != answers[1]
    assert answers == answers[:2] * 3


@pytest.mark.parametrize(('extra', 'groups'), [(1, [1, 0]), (2, [1, 2])])
def test_a_chunk_is_priced_at_just_under_two_decode_passes(npu, qwen, extra, groups):
    question = '#' * (128 + extra - len(qwen.reference.ids([], '')))
    with qwen.load({}) as vlm:
        npu.runs.clear()
        assert vlm.ask([], question, max_tokens=1).usage.prompt_tokens == 128 + extra
    assert [group for name, group in npu.runs if name == 'layer'][::5] == groups
