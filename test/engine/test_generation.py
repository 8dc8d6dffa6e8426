"""Speculative decoding: fewer passes, and the answer of a model that drafts nothing."""

import json
from unittest import mock

import numpy as np
import pytest

from axvlm_ros.engine import Cancel, Options, Request
from axvlm_ros.errors import CanceledError, ModelError
from test.engine.toy import Mixer, Oracle, Scripted, toy
from test.pictures import BLUE, CAT, RED, plain

KEY = 'number_of_things'
SCHEMA = {'properties': {KEY: {'type': 'integer'}}, 'required': [KEY], 'type': 'object'}


def drafting(decoder, **family):
    """A toy whose further tokens in a pass cost little. `passes` has the size of each pass."""
    decoder.cost = lambda start, total: 1 + 0.01 * (total - start)
    vlm, feed = toy(decoder, **family), decoder.feed
    vlm.passes = []
    decoder.feed = lambda chunk, cancel: (
        vlm.passes.append(len(chunk.outputs)) or feed(chunk, cancel)
    )
    return vlm


def outcome(answer):
    return answer.text, answer.finish_reason, answer.usage.generated_tokens


@pytest.mark.parametrize('two_way', [False, True])
@pytest.mark.parametrize('capacity', [30, 4096])
def test_no_history_changes_an_answer(two_way, capacity):
    vlm, random = drafting(Mixer(capacity), two_way=two_way), np.random.default_rng(0)
    for _ in range(40):
        picture, question = plain([RED, BLUE][random.integers(2)]), random.choice(['What?', 'Why?'])
        settings = {
            'max_tokens': int(random.integers(1, 40)),
            'temperature': random.choice([0, 0, 0.3]),
            'repetition_penalty': random.choice([1, 1, 1.3]),
            'seed': int(random.integers(2)),
        }
        expected = toy(Mixer(capacity), two_way=two_way).ask(picture, question, **settings)
        assert outcome(vlm.ask(picture, question, **settings)) == outcome(expected)
    assert max(vlm.passes) > 10


def test_a_repeated_answer_takes_one_pass_until_the_model_forgets():
    vlm = drafting(Scripted({'A door.': 1}))
    for passes in (8, 1):
        vlm.passes.clear()
        assert (vlm.ask(None, 'q').text, len(vlm.passes)) == ('A door.', passes)
    vlm.forget()
    vlm.passes.clear()
    assert (vlm.ask(None, 'q').text, vlm.passes) == ('A door.', [1] * 8)


def test_an_answer_from_one_pass_still_has_a_decode_time_to_divide_by():
    vlm = drafting(Scripted({'A door.': 1}))
    _, usage = (vlm.ask(None, 'q').usage for _ in range(2))
    assert (usage.generated_tokens, usage.prefill_time > 0, usage.decode_time > 0) == (
        7,
        True,
        True,
    )


def test_a_wrong_draft_is_never_said():
    vlm = drafting(Oracle({'1': 'The way is clear.', '2': 'The way is blocked.'}))
    vlm.ask(None, '1')
    vlm.passes.clear()
    assert ''.join(vlm.stream(None, '2')) == 'The way is blocked.'
    assert len(vlm.passes) < len('The way is blocked.')


def test_text_that_a_grammar_forces_goes_in_one_pass():
    text = json.dumps({KEY: 7})
    vlm = drafting(Scripted({text: 1}))
    vlm.decoder._logits = lambda tokens: np.eye(258, dtype='f')[ord('}' if 55 in tokens else '7')]
    vlm.family.wording = lambda request: 'q'
    assert json.loads(vlm.ask(None, 'q', json_schema=SCHEMA).text) == {KEY: 7}
    assert max(vlm.passes) > len(KEY)
    assert len(vlm.passes) < 8


def test_an_earlier_answer_that_the_grammar_forbids_is_not_drafted():
    vlm = drafting(Oracle({'1': '12 doors', '2': '123'}))
    vlm.ask(None, '1')
    vlm.family.wording = lambda request: request.question
    vlm.decoder.cost = lambda start, total: 1 if start else total  # Not in the prompt's pass.
    vlm.passes.clear()
    assert vlm.ask(None, '2', json_schema={'type': 'integer'}).text == '123'
    assert max(vlm.passes) == 2


@pytest.mark.parametrize('options', [Options(drafts=False), Options(reuse_prefix=False)])
def test_the_options_keep_drafts_from_following_cached_tokens(options):
    vlm = drafting(Mixer())
    vlm.use_shortcuts(options)
    for _ in range(2):
        vlm.ask(plain(RED), 'q', max_tokens=60)
    drafts = [chunk for chunk in vlm.decoder.chunks if len(chunk.outputs) > 1]
    assert [chunk.start for chunk in drafts] == [0] * options.drafts


def test_a_request_between_two_accepted_tokens_changes_neither_answer():
    vlm = drafting(Mixer())
    expected = [vlm.ask(plain(colour), max_tokens=60).text for colour in (RED, BLUE)]
    first = vlm.stream(plain(RED), max_tokens=60)
    start = next(first)
    second = vlm.ask(plain(BLUE), max_tokens=60).text
    assert [start + ''.join(first), second] == expected


def test_cancel_stops_within_an_accepted_draft():
    vlm, cancel, pieces = drafting(Scripted({'abc': 1})), Cancel(), []
    vlm.ask(None)
    with pytest.raises(CanceledError):
        vlm.answer(Request(), cancel, lambda piece: (pieces.append(piece), cancel.set()))
    assert pieces == ['a']


def test_a_rejected_draft_leaves_the_prompt_cached_and_nan_leaves_nothing(monkeypatch):
    vlm = drafting(Mixer())
    vlm.ask(plain(BLUE), 'q', max_tokens=9)
    vlm.ask(plain(RED), 'q', max_tokens=9)
    assert vlm.ask(plain(RED), 'q', max_tokens=9).usage.reused_tokens == 5
    with monkeypatch.context() as patch:
        patch.setattr('test.engine.toy.HEAD', np.full((16, 258), np.nan))
        with pytest.raises(ModelError, match='NaN'):
            vlm.ask(plain(RED), 'q')
    assert vlm.ask(plain(RED), 'q', max_tokens=1).usage.reused_tokens == 0


def test_real_weights_say_the_same_with_drafts_in_fewer_passes(small_vlm, monkeypatch):
    def describe(question):
        with mock.patch.object(small_vlm.decoder, 'feed', wraps=small_vlm.decoder.feed) as feed:
            return small_vlm.ask(CAT, question, max_tokens=24).text, feed.call_count

    questions = ['Describe this picture.', 'Describe this image.']
    with monkeypatch.context() as patch:
        patch.setattr(small_vlm, 'drafter', None)
        texts, passes = zip(*map(describe, questions), strict=True)
    drafted_texts, drafted_passes = zip(*map(describe, questions), strict=True)
    assert drafted_texts == texts
    assert sum(drafted_passes) < sum(passes)
