import pytest

from axvlm_ros import Status, VlmError
from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import BadRequestError, CanceledError
from test.engine.toy import Mixer, Scripted, toy
from test.pictures import RED, plain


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


def test_closing_a_stream_leaves_the_model_usable():
    vlm = toy(Scripted({'abcdef': 1}))
    pieces = vlm.stream(None, 'q')
    assert next(pieces) == 'a'
    pieces.close()
    assert vlm.ask(None, 'q').text == 'abcdef'


def test_cancel_stops_at_the_next_token():
    cancel, pieces = Cancel(), []
    with pytest.raises(CanceledError):
        toy(Scripted({'abc': 1})).answer(
            Request(), cancel, lambda p: (pieces.append(p), cancel.set())
        )
    assert pieces == ['a']


def test_a_closed_model_says_so():
    with toy() as vlm:
        pass
    with pytest.raises(VlmError, match='closed'):
        vlm.ask(None)
