"""A model's reasoning is never its answer, and neither is nothing."""

import re
import threading

import pytest

from axvlm_ros import load
from axvlm_ros.backends.server import reasoning_guard
from axvlm_ros.engine import Request
from axvlm_ros.errors import BadRequestError, DeadlineError, ModelError
from test.backends.server.scripted import (
    DONE,
    DROP,
    PATIENCE,
    STALL,
    Whole,
    answer,
    counts,
    ends,
    listing,
    says,
)

DOUBT = ' there is a shape by the door, and I must look at it again.' * 3


def model(content):
    """Says `content`, a word a token and within max_tokens."""

    def reply(body):
        tokens = re.findall(r'</?think>|\w+|\W', content)
        sent = tokens[: body['max_tokens']]
        events = [says(token, {'Yes': 0.05, 'No': 0.05} | {token: 0.9}) for token in sent]
        return [*events, ends('stop' if sent == tokens else 'length'), counts(9, len(sent)), DONE]

    return reply


def thinker(reasoning, text):
    """A model whose template has opened its reasoning."""
    return model(f'{reasoning}\n</think>\n\n{text}')


def limits(server):
    """The max_tokens of each completion that was asked for."""
    return [seen.body['max_tokens'] for seen in server.seen if seen.path.endswith('completions')]


def with_template(server, prompt, name='served'):
    server.listings = [listing({'id': name, 'owned_by': 'llamacpp'})]
    server.routes['/apply-template'] = Whole(200, {'prompt': prompt})
    return load(server.url)


@pytest.fixture(autouse=True)
def no_silence(monkeypatch):
    """A slow machine is not to be taken for a silent server."""
    monkeypatch.setattr(reasoning_guard, 'SILENCE', PATIENCE)


@pytest.fixture(params=['template', 'name', 'closer'])
def known(request, server):
    """A model whose replies are known to start in reasoning."""
    if request.param == 'template':
        return with_template(server, 'Assistant: <think>\n')
    if request.param == 'name':
        return load(server.url, server_model='Qwen3-VL-2B-Thinking')
    vlm, server.replies = load(server.url), [thinker('A cat.', 'A dog.')]
    vlm.ask(None)
    server.seen.clear()
    return vlm


def test_text_is_held_until_the_closer_that_is_known_to_come(known, server):
    server.replies = [[says('A cat.</th'), says('ink>'), says('A'), STALL], model('A cow.')]
    assert next(known.stream(None)) == 'A'
    assert ''.join(known.stream(None)) == 'A cow.'
    assert limits(server) == [96, 96]


@pytest.mark.parametrize('settings', [{'yes_no': True}, {}, {'json_schema': '{}'}], ids=str)
def test_known_reasoning_that_is_cut_off_is_an_error(known, server, settings):
    server.replies, pieces = [thinker('Yes,' + DOUBT, 'No')], []
    for max_tokens in (3, 40):
        with pytest.raises(BadRequestError, match=r'on reasoning.*max_tokens.*server_extra_body'):
            known.answer(Request('Anyone?', max_tokens=max_tokens, **settings), None, pieces.append)
    assert (pieces, limits(server)) == ([], [3, 3, 40])


@pytest.mark.parametrize('text', ['A red box on', 'Thoughtful woman', 'Okay, here is a'])
def test_a_plain_reply_that_is_cut_off_is_one_request(vlm, server, text):
    server.replies = [[*map(says, re.findall(r' ?\S+', text)), ends('length'), DONE]]
    assert ''.join(vlm.stream(None)) == text
    assert limits(server) == [96]


def test_a_reply_that_opens_like_reasoning_is_held(vlm, server):
    server.replies = [model('Hmm, a cow.'), model('Okay,' + DOUBT)]
    assert ''.join(vlm.stream(None)) == 'Hmm, a cow.'
    with pytest.raises(BadRequestError, match='on reasoning'):
        next(vlm.stream(None, max_tokens=9))
    server.replies = [thinker('Let me see.', 'A dog.')]
    assert list(vlm.stream(None)) == ['A', ' dog', '.']


def test_a_late_closer_fails_only_a_stream_and_only_once(vlm, server):
    server.replies = [thinker('A cat.', 'A dog.')]
    assert load(server.url).ask(None).text == 'A dog.'
    with pytest.raises(ModelError, match='was its reasoning'):
        list(vlm.stream(None))
    assert ''.join(vlm.stream(None)) == 'A dog.'


def test_a_description_is_read_on_in_case_a_closer_follows(vlm, server):
    server.replies = [model('A cow.'), thinker(DOUBT, 'A dog.')]
    assert [vlm.ask(None, max_tokens=200).text for _ in range(2)] == ['A cow.', 'A dog.']


@pytest.mark.parametrize('start', ['Yes or no is wanted,', 'Yes,'])
@pytest.mark.parametrize(('max_tokens', 'sent'), [(200, [200]), (40, [40, 1024])])
def test_a_decision_is_that_after_the_closer(vlm, server, start, max_tokens, sent):
    server.replies = [model('Yes'), thinker(start + DOUBT, 'No')]
    assert vlm.ask(None, yes_no=True).choice == 'yes'
    result = vlm.ask(None, yes_no=True, max_tokens=max_tokens)
    assert (result.choice, result.probabilities[1]) == ('no', pytest.approx(0.9 / 0.95))
    assert limits(server)[1:] == sent


@pytest.mark.parametrize('rest', [[], ['.'], [',', ' it', ' is', ' red']])
def test_a_short_decision_that_is_cut_off_is_accepted(vlm, server, rest):
    first = says('Yes', {'Yes': 0.9, 'No': 0.1})
    server.replies = [[first, *map(says, rest), ends('length'), DONE]]
    assert vlm.check(None, ['Red?']) == pytest.approx([0.9])
    assert limits(server) == [96]


def test_a_long_decision_that_is_cut_off_must_end_when_it_has_room(vlm, server):
    server.replies = [model('No,' + DOUBT)]
    assert vlm.ask(None, yes_no=True, max_tokens=40).choice == 'no'
    server.replies = [model('No,' + DOUBT * 20)]
    with pytest.raises(BadRequestError, match='its 1024 tokens'):
        vlm.ask(None, yes_no=True)
    assert limits(server) == [40, 1024, 96, 1024]


def test_silence_does_not_end_a_decision_that_opens_like_reasoning(server, monkeypatch):
    monkeypatch.setattr(reasoning_guard, 'SILENCE', 0)
    server.replies = [[says('Yes or no,' + DOUBT), STALL]]
    with pytest.raises(DeadlineError):
        load(server.url, server_timeout=0.5).ask(None, yes_no=True)


def test_a_direct_template_overrules_the_name_and_lets_replies_end_early(server):
    vlm = with_template(server, 'Assistant:', name='r1')
    server.replies = [[says('Yes,' + DOUBT), STALL]]
    assert vlm.ask(None, yes_no=True).choice == 'yes'
    assert vlm.ask(None).text.endswith('again.')
    assert len(server.seen) == 1 + 1 + 2


def test_a_server_that_went_down_has_its_template_read_again(server):
    vlm = with_template(server, 'Assistant:')
    server.replies = [[says('A'), DROP], thinker('A cat.', 'A dog.')]
    with pytest.raises(ModelError, match='broke off'):
        vlm.ask(None)
    server.routes['/apply-template'] = Whole(200, {'prompt': '<think>'})
    assert ''.join(vlm.stream(None)) == 'A dog.'


def test_a_closer_is_forgotten_once_reasoning_is_seen_to_be_off(vlm, server):
    server.replies = [thinker('A cat.', 'A dog.'), model(DOUBT * 2), model('A cow.')]
    assert [vlm.ask(None).text for _ in range(2)] == ['A dog.', 'A cow.']
    assert vlm.ask(None, max_tokens=3).text == 'A cow'


def test_the_second_request_has_only_what_is_left_of_the_timeout(vlm, server, monkeypatch):
    timers, timer = [], threading.Timer

    def expire(body):
        timers[0].function()  # That which the question began with.
        return STALL

    monkeypatch.setattr(threading, 'Timer', lambda *a: timers.append(timer(*a)) or timers[-1])
    server.replies = [[says('', reasoning='Hm.'), ends('length'), DONE], expire]
    with pytest.raises(DeadlineError):
        vlm.ask(None)


def test_a_model_that_reasons_by_default_is_asked_not_to_from_then_on(vlm, server):
    spent = [says('', reasoning='Hm.'), ends('length'), DONE]
    server.replies = [lambda b: answer('A dog.') if b.get('reasoning_effort') == 'none' else spent]
    assert [vlm.ask(None).text for _ in range(2)] == ['A dog.'] * 2
    assert len(server.seen) == 1 + 3
    assert server.asked['chat_template_kwargs'] == {'enable_thinking': False}


def test_the_users_own_switch_holds_and_so_does_their_limit(server):
    server.replies = [[says('', reasoning='Hm.'), ends('length'), DONE]]
    vlm = load(server.url, server_extra_body='{"reasoning_effort": "low", "max_tokens": 700}')
    with pytest.raises(BadRequestError, match='its 700 tokens'):
        vlm.ask(None)
    assert server.asked['reasoning_effort'] == 'low'
