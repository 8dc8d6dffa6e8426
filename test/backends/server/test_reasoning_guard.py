"""A model's reasoning is never its answer, and neither is nothing."""

import math
import re
from itertools import chain, repeat

import pytest

from axvlm_ros import load
from axvlm_ros.backends.server import reasoning_guard
from axvlm_ros.backends.server.reasoning_guard import PROBE
from axvlm_ros.engine import Request
from axvlm_ros.errors import BadRequestError, ModelError
from test.backends.server.scripted import DONE, DROP, STALL, Whole, answer, counts, ends, says

DOUBT = ' there is a shape by the door, and I must look at it again.' * 3


def model(content, probed='2'):
    """Says `content`, a word a token and within max_tokens; to the probe, it says `probed`."""

    def reply(body):
        text = probed if is_probe(body) else content
        tokens = re.findall(r'</?think>|\w+|\W', text)
        sent = tokens[: body['max_tokens']]
        events = [says(token, {'Yes': 0.05, 'No': 0.05} | {token: 0.9}) for token in sent]
        return [*events, ends('stop' if sent == tokens else 'length'), counts(9, len(sent)), DONE]

    return reply


def thinker(reasoning, text):
    """A model whose template has opened its reasoning."""
    return model(f'{reasoning}\n</think>\n\n{text}', probed='One and one.</think>2')


def is_probe(body):
    return PROBE.question in str(body['messages'])


def probes(server):
    return sum(is_probe(seen.body) for seen in server.seen if seen.body)


def test_reasoning_with_only_a_closing_tag_is_never_streamed(vlm, server):
    server.replies = [thinker('A cat. No.', 'A dog.')]
    for _ in range(2):
        pieces = []
        assert vlm.answer(Request('What?'), on_piece=pieces.append).text == 'A dog.'
        assert pieces == ['A', ' dog', '.']
    assert not probes(server)


def test_a_description_does_not_end_inside_the_reasoning(vlm, server):
    server.replies = [thinker(DOUBT, 'A dog.')]
    assert vlm.ask(None, max_tokens=200).text == 'A dog.'


def test_the_answer_is_streamed_from_the_closing_tag_on(vlm, server):
    server.replies = [[says('Hm.</th'), says('ink>'), says('A'), STALL]]
    assert next(vlm.stream(None)) == 'A'


def test_a_decision_is_that_after_the_closing_tag(vlm, server):
    server.replies = [thinker(f'No,{DOUBT}', 'Yes')]
    result = vlm.ask(None, 'Anyone?', yes_no=True, max_tokens=200)
    assert result.choice == 'yes'
    assert result.probabilities[0] == pytest.approx(0.9 / 0.95)


@pytest.mark.parametrize('start', ['No,', 'Yes,', 'Okay', 'The image shows'])
@pytest.mark.parametrize(
    'settings',
    [{'yes_no': True}, {'choices': ['no', 'okay']}, {}, {'json_schema': '{"type": "object"}'}],
    ids=str,
)
def test_unmarked_reasoning_that_is_cut_off_is_an_error(vlm, server, start, settings):
    server.replies = [thinker(start + DOUBT, 'Yes')]
    for max_tokens in (1, 40):
        pieces = []
        with pytest.raises(BadRequestError, match=r'on reasoning.*max_tokens.*server_extra_body'):
            vlm.answer(Request('Anyone?', max_tokens=max_tokens, **settings), None, pieces.append)
        assert not pieces


def test_a_model_that_reasons_without_end_is_an_error(vlm, server):
    server.replies = [model(DOUBT, probed='a ' * PROBE.max_tokens)]
    with pytest.raises(BadRequestError, match='on reasoning'):
        vlm.ask(None, max_tokens=9)


@pytest.mark.parametrize(('text', 'yes_no'), [('No, it', True), ('Okay, the user', False)])
@pytest.mark.parametrize('probed', [Whole(400, 'Too long'), [says('One'), ends('length'), DONE]])
def test_a_doubtful_cut_reply_is_an_error_if_the_probe_shows_nothing(
    vlm, server, text, yes_no, probed
):
    cut = [says(text), ends('length'), DONE]
    server.replies = [lambda body: probed if is_probe(body) else cut]
    with pytest.raises(BadRequestError, match='on reasoning'):
        vlm.ask(None, yes_no=yes_no)


def test_a_direct_model_that_is_cut_off_is_probed_once(vlm, server):
    server.replies = [model(f'No,{DOUBT}')]
    assert vlm.ask(None, max_tokens=2).text == 'No,'
    assert vlm.ask(None, yes_no=True, max_tokens=9).choice == 'no'
    assert probes(server) == 1


def test_a_slow_first_answer_is_streamed_once_the_probe_is_answered(vlm, server, monkeypatch):
    monkeypatch.setattr(reasoning_guard, 'PROBE_AFTER', 0)
    server.replies = [[says('A'), STALL], answer('2')]
    assert next(vlm.stream(None)) == 'A'
    assert probes(server) == 1


def test_a_slow_first_answer_stays_held_if_the_probe_shows_reasoning(vlm, server, monkeypatch):
    def reasoning():
        yield says('A cat.')
        server.hung_up.wait(60)  # The client has read enough of the probe's reply.
        yield from answer('</think>', 'A dog.')

    monkeypatch.setattr(reasoning_guard, 'PROBE_AFTER', 0)
    server.replies = [reasoning(), [says('Hm.</think>'), STALL]]
    assert list(vlm.stream(None)) == ['A dog.']


def test_a_reply_under_a_schema_does_not_show_that_the_model_is_direct(vlm, server):
    server.replies = [answer('3'), thinker('A cat.', 'A dog.'), answer('4')]
    assert vlm.ask(None, json_schema={'type': 'integer'}).text == '3'
    assert ''.join(vlm.stream(None)) == 'A dog.'
    assert vlm.ask(None, json_schema={'type': 'integer'}).text == '4'


def test_a_model_that_stops_inside_its_reasoning_gives_an_error(vlm, server):
    server.replies = [thinker('Hm.', 'A dog.'), model('A cat, I guess.', 'Hm.</think>2')]
    vlm.ask(None)
    with pytest.raises(ModelError, match='only reasoning'):
        vlm.ask(None)


def test_the_model_behind_the_url_may_change(direct, server):
    server.replies = [thinker('A cat.', 'A dog.')]
    with pytest.raises(ModelError, match='was its reasoning'):
        direct.ask(None)
    assert ''.join(direct.stream(None)) == 'A dog.'
    server.replies = [model('A cow.')]
    assert direct.ask(None).text == 'A cow.'
    server.replies = [thinker(f'No, wait:{DOUBT}', 'Yes')]
    assert direct.ask(None, yes_no=True, max_tokens=200).choice == 'yes'


def test_a_server_that_went_down_is_not_trusted_to_have_the_same_model(direct, server):
    server.replies = [[says('A'), DROP], thinker('A cat.', 'A dog.')]
    with pytest.raises(ModelError, match='broke off'):
        direct.ask(None)
    assert ''.join(direct.stream(None)) == 'A dog.'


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


@pytest.mark.parametrize('yes_no', [False, True])
@pytest.mark.parametrize(
    ('events', 'words'),
    [
        ([says(None, reasoning_content='Yes.'), ends()], 'only reasoning'),
        ([says('', reasoning='Yes.'), says('\n'), ends()], 'only reasoning'),
        ([says('<think>Yes.'), ends()], 'only reasoning'),
        ([says('Yes.</think>'), ends()], 'only reasoning'),
        ([says(None, refusal='I cannot'), says(None, refusal=' help.'), ends()], 'I cannot help'),
        ([says('Yes', refusal='No.'), ends()], 'refused to answer'),
        ([says('Yes'), ends('content_filter')], r'refused to answer \(content_filter'),
        ([ends()], 'empty answer'),
        ([says(' ', {' ': 0.6, 'Yes': 0.3, 'No': 0.1}), ends()], 'empty answer'),
        ([ends('length')], 'empty answer. Raise max_tokens'),
        ([says('<|begin_of_box|><|end_of_box|>'), ends()], 'empty answer'),
    ],
)
def test_a_reply_without_an_answer_is_a_model_error(vlm, server, events, words, yes_no):
    server.replies = [[*events, DONE]]
    with pytest.raises(ModelError, match=words):
        vlm.ask(None, yes_no=yes_no)


def test_reasoning_that_only_the_counts_show_is_named(vlm, server):
    hidden = counts(9, 96, completion_tokens_details={'reasoning_tokens': 96})
    server.replies = [[ends('length'), hidden, DONE]]
    with pytest.raises(BadRequestError, match='on reasoning'):
        vlm.ask(None)


@pytest.mark.parametrize(
    ('message', 'tokens', 'probabilities'),
    [
        ({'content': 'Yes', 'reasoning': 'No'}, 'No|</think>|\n|Yes|<eos>', (0.8, 0.2)),
        ({'content': 'No, hm</think>Yes'}, 'No|, hm|</think>|Yes', (0.8, 0.2)),
        ({'content': 'Yes'}, 'No|, hm|</think>|Yes', (0.8, 0.2)),
        ({'content': 'Yes', 'reasoning_content': 'No, hm'}, 'No|, hm', ()),
        ({'content': 'Yes'}, 'No|, hm', ()),
    ],
)
def test_only_the_logprobs_that_spell_the_answer_count(vlm, server, message, tokens, probabilities):
    def entry(token):
        top = {'Yes': 0.8, 'No': 0.2} if token == 'Yes' else {'Yes': 0.01} | {token: 0.99}
        listed = [{'token': each, 'logprob': math.log(p)} for each, p in top.items()]
        return {'token': token, 'logprob': math.log(top[token]), 'top_logprobs': listed}

    logprobs = {'content': list(map(entry, tokens.split('|')))}
    choice = {'message': message, 'logprobs': logprobs, 'finish_reason': 'stop'}
    server.replies = [Whole(200, {'choices': [choice]})]
    result = vlm.ask(None, yes_no=True)
    assert (result.choice, result.probabilities) == ('yes', pytest.approx(probabilities))


def test_a_server_that_ignores_max_tokens_cannot_fill_the_memory(vlm, server):
    server.replies = [chain([says('<think>')], repeat(says('x' * 2**16)))]
    with pytest.raises(ModelError, match='more than 1,048,576 characters'):
        vlm.ask(None)
