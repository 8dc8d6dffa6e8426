import numpy as np
import pytest

from axvlm_ros import Status, VlmError
from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import BadRequestError, CanceledError, ModelError
from test.engine.toy import Mixer, Scripted, toy
from test.pictures import BLUE, RED, plain


def test_text_is_never_split_inside_a_character():
    text = 'Café 门口 🚪!'
    pieces = list(toy(Scripted({' ' + text: 1})).stream(None, 'q'))
    assert ''.join(pieces) == text
    assert {'é', ' 门', ' 🚪'} <= set(pieces)


def test_a_character_that_max_tokens_cuts_is_dropped():
    answer = toy(Scripted({'a门': 1})).ask(None, 'q', max_tokens=3)
    assert (answer.text, answer.finish_reason, answer.usage.generated_tokens) == ('a', 'length', 3)


def test_a_stop_token_that_comes_first_ends_the_answer():
    answer = toy(Scripted({'': 0.9, 'never': 0.1})).ask(None, 'q')
    assert (answer.status, answer.text, answer.finish_reason) == (Status.OK, '', 'stop')


def test_a_full_cache_ends_the_answer_with_its_text_kept():
    answer = toy(Scripted({'abcdefgh': 1}, capacity=5)).ask(None, 'q')
    assert (answer.text, answer.finish_reason) == ('abcd', 'context')


def test_a_prompt_that_does_not_fit_is_refused_with_the_numbers_before_encoding():
    vlm = toy(Mixer(capacity=10))
    with pytest.raises(BadRequestError, match='has 11 tokens, but the model holds 10'):
        vlm.ask(plain(RED), 'x' * 6)
    assert vlm.family.encoded == 0


def test_the_same_pixels_reuse_their_encoding_and_their_prefix():
    vlm = toy()
    vlm.ask(plain(RED), 'What is it?', max_tokens=5)
    answer = vlm.ask(plain(RED), 'What now?', max_tokens=5)
    assert (vlm.family.encoded, answer.usage.reused_tokens) == (1, 4 + len('What '))
    assert answer.text == toy().ask(plain(RED), 'What now?', max_tokens=5).text


def test_other_pixels_behind_the_same_placeholders_reuse_nothing():
    vlm, changed = toy(), plain(RED)
    vlm.ask(changed, max_tokens=5)
    changed[0, 0, 0] += 1
    assert vlm.ask(changed, max_tokens=5).usage.reused_tokens == 0
    assert vlm.family.encoded == 2


def test_a_two_way_span_is_reused_whole_or_not_at_all():
    vlm = toy(two_way=True)
    vlm.ask(plain(RED), 'What is it?', max_tokens=1)
    assert vlm.ask(plain(RED), 'What is he?', max_tokens=1).usage.reused_tokens == 0
    assert vlm.decoder.chunks[-1].visible[:-1, :-1].all()
    assert vlm.ask(plain(RED), 'What is he?', max_tokens=1).usage.reused_tokens == 15
    assert vlm.family.encoded == 1


def test_streams_that_are_interleaved_each_give_their_own_answer():
    vlm = toy()
    expected = [''.join(toy().stream(plain(c), max_tokens=40)) for c in (RED, BLUE)]
    first = vlm.stream(plain(RED), max_tokens=40)
    start = next(first)
    second = ''.join(vlm.stream(plain(BLUE), max_tokens=40))
    assert [start + ''.join(first), second] == expected


def test_to_stop_iterating_is_to_cancel():
    vlm = toy(Scripted({'abcdef': 1}))
    pieces = vlm.stream(None, 'q')
    assert next(pieces) == 'a'
    pieces.close()
    assert vlm.ask(None, 'q').text == 'abcdef'


def test_cancel_stops_at_the_next_token():
    cancel, heard = Cancel(), []
    with pytest.raises(CanceledError):
        toy(Scripted({'abc': 1})).answer(
            Request(), cancel, lambda p: (heard.append(p), cancel.set())
        )
    assert heard == ['a']


def test_logits_that_are_not_finite_are_an_error_and_leave_nothing_cached(monkeypatch):
    vlm = toy()
    vlm.ask(plain(RED), max_tokens=1)
    with monkeypatch.context() as patch:
        patch.setattr('test.engine.toy.HEAD', np.full((16, 258), np.nan))
        with pytest.raises(ModelError, match='NaN'):
            vlm.ask(plain(RED))
    assert vlm.ask(plain(RED), max_tokens=1).usage.reused_tokens == 0


@pytest.mark.parametrize(
    ('settings', 'words'),
    [
        ({'max_token': 3}, "Did you mean 'max_tokens'"),
        ({'max_tokens': 0}, '1 or more'),
        ({'temperature': float('nan')}, 'temperature is nan'),
        ({'top_p': 0}, 'top_p is 0'),
        ({'choices': 'abc'}, 'this has 1'),
        ({'choices': ['Door', 'door ']}, 'given twice'),
        ({'question': '\udc80'}, 'UTF-8'),
        ({'locate': True}, 'cannot locate'),
        ({'audio': [np.zeros(9)]}, 'no audio'),
    ],
)
def test_a_bad_request_names_its_fault(settings, words):
    with pytest.raises(BadRequestError, match=words):
        toy().ask(plain(RED), **settings)


def test_a_closed_model_says_so():
    with toy() as vlm:
        pass
    with pytest.raises(VlmError, match='closed'):
        vlm.ask(None)
