"""Choices and their probabilities, from logprobs or without them."""

import math

import pytest

from axvlm_ros.engine import Request
from axvlm_ros.errors import ModelError
from test.backends.server.scripted import DONE, PATIENCE, STALL, Whole, answer, ends, says

YES_NO = ['yes', 'no']


@pytest.fixture
def decide(vlm, server):
    def decide(choices, *steps, **settings):
        """The server takes the first token of each step."""
        server.replies = [[*(says(next(iter(step)), step) for step in steps), ends(), DONE]]
        return vlm.choose(None, 'Which?', choices, **settings)

    return decide


@pytest.mark.parametrize(
    ('choices', 'steps', 'weights'),
    [
        pytest.param(
            YES_NO,
            [{' Yes': 0.5, 'yes': 0.1, 'YES': 0.1, ' No': 0.1, ' The': 0.2}],
            [0.7, 0.1],
            id='spellings add up',
        ),
        pytest.param(
            YES_NO,
            [{'Yes': 0.4, 'No': 0.1, 'Not': 0.2, 'None': 0.2, 'Yesterday': 0.1}],
            [0.4, 0.1],
            id='a longer word is another word',
        ),
        pytest.param(
            YES_NO,
            [{'**': 0.5, 'Yes': 0.3, '\n': 0.2}, {'No': 0.8, 'Yes': 0.2}],
            [0.3 + 0.5 * 0.2, 0.5 * 0.8],
            id='markup is skipped',
        ),
        pytest.param(
            ['kitchen', 'office'],
            [{'Kit': 0.6, 'Off': 0.4}, {'chen': 0.5, 'ten': 0.5}],
            [0.6 * 0.5, 0.4],
            id='the answer is followed to its end',
        ),
        pytest.param(
            ['red box', 'red ball', 'door'],
            [{'Red': 0.8, 'Door': 0.2}, {' ball': 0.75, ' box': 0.25}],
            [0.8 * 0.25, 0.8 * 0.75, 0.2],
            id='a shared prefix',
        ),
        pytest.param(
            ['red', 'red box'],
            [{'Red': 1.0}, {'.': 0.6, ' box': 0.3, '<|im_end|>': 0.1}],
            [0.7, 0.3],
            id='one choice starts another',
        ),
        pytest.param(
            ['cat', 'dog'],
            [{' Answer': 0.9, ' Dog': 0.1}, {':': 1.0}, {' cat': 0.8, ' dog': 0.2}],
            [0.9 * 0.8, 0.1 + 0.9 * 0.2],
            id='a preamble is skipped',
        ),
        pytest.param(
            YES_NO,
            [{'<|begin_of_box|>': 0.9, 'No': 0.1}, {'Yes': 0.8, 'No': 0.2}, {'<|end_of_box|>': 1}],
            [0.9 * 0.8, 0.1 + 0.9 * 0.2],
            id='box tokens are skipped',
        ),
        pytest.param(['1', '12'], [{'1': 0.9, '12': 0.1}], [0.9, 0.1], id='the answer just ends'),
        pytest.param(['*', '+'], [{'*': 0.7, '+': 0.3}], [0.7, 0.3], id='signs'),
        pytest.param(['école', 'gare'], [{'École': 0.7, 'Gare': 0.3}], [0.7, 0.3], id='accents'),
        pytest.param(YES_NO, [{'No': 0.999, 'Nope': 0.0001}], [0, 1], id='one is far behind'),
    ],
)
def test_probabilities_come_from_the_logprobs(decide, choices, steps, weights):
    result = decide(choices, *steps)
    assert result.probabilities == pytest.approx([weight / sum(weights) for weight in weights])
    assert result.text == choices[weights.index(max(weights))]


def test_a_character_may_span_tokens(vlm, server):
    def event(text, *tokens):
        top = [{'token': '\ufffd', 'bytes': list(b), 'logprob': math.log(p)} for b, p in tokens]
        logprobs = {'content': [top[0] | {'top_logprobs': top}]}
        return {'choices': [{'delta': {'content': text}, 'logprobs': logprobs}]}

    opened, closed = '开'.encode(), '关'.encode()
    steps = event('', (opened[:2], 0.8), (closed, 0.2)), event('开', (opened[2:], 1))
    server.replies = [[*steps, ends(), DONE]]
    assert vlm.choose(None, '门？', ['开', '关']).probabilities == pytest.approx([0.8, 0.2])


def test_reasoning_tokens_are_not_scored(vlm, server):
    reasoning = [says(token, {token: 1.0}) for token in ('<think>', 'No', '</think>')]
    server.replies = [[*reasoning, says('Yes', {'Yes': 0.9, 'No': 0.1}), ends(), DONE]]
    assert vlm.check(None, ['Open?']) == pytest.approx([0.9])


def test_an_unsure_model_makes_no_choice(decide):
    result = decide(YES_NO, {'Yes': 0.55, 'No': 0.45})
    assert (result.choice, result.text) == ('', 'yes')


@pytest.mark.parametrize(
    ('choices', 'step', 'choice'),
    [
        pytest.param(
            ['door', 'red box', 'red ball'], {'Door': 0.7, 'Red': 0.3}, 'door', id='shared prefix'
        ),
        pytest.param(['door', 'red box', 'red ball'], {'Door': 0.5, 'Red': 0.5}, '', id='unsure'),
        pytest.param(['door', 'airport'], {'Door': 0.7, 'A': 0.3}, 'door', id='an ambiguous start'),
        pytest.param(YES_NO, {'Perhaps': 0.9, 'Yes': 0.001}, '', id='no may be just unlisted'),
        pytest.param(YES_NO, {'Perhaps': 1.0}, '', id='neither is listed'),
    ],
)
def test_ambiguous_logprobs_give_no_probabilities(decide, choices, step, choice):
    result = decide(choices, step)
    assert (result.choice, result.probabilities) == (choice, ())


@pytest.mark.parametrize(
    ('message', 'choice'),
    [
        ('Yes, it is.', 'yes'),
        ('**NO**', 'no'),
        ('The answer is: "no".', 'no'),
        ('<|begin_of_box|>Yes<|end_of_box|>', 'yes'),
        ('<answer>No</answer>', 'no'),
        ('Nobody knows.', ''),
        ('I have no idea.', ''),
    ],
)
def test_without_logprobs_there_is_a_choice_and_no_probabilities(vlm, server, message, choice):
    server.replies = [answer(message)]
    result = vlm.ask(None, 'Open?', yes_no=True)
    assert (result.choice, result.text) == (choice, choice or message)
    assert (result.choices, result.probabilities) == (('yes', 'no'), ())


def test_check_fails_without_logprobs(vlm, server):
    server.replies = [answer('Yes')]
    with pytest.raises(ModelError, match='gives no probabilities'):
        vlm.check(None, ['Open?'])


def test_a_server_that_refuses_logprobs_is_asked_without_them_from_then_on(vlm, server, caplog):
    message = 'Requested sample logprobs of 20, which is greater than max allowed: 0'
    server.replies = [Whole(400, {'error': {'message': message}}), answer('No')]
    assert [vlm.ask(None, yes_no=True).choice for _ in range(2)] == ['no', 'no']
    assert [seen.body.get('top_logprobs') for seen in server.seen[1:]] == [20, None, None]
    assert message in caplog.text


def test_a_decision_is_greedy_and_has_room_for_its_choices(decide, server):
    choices = ['kitchen', 'office']
    decide(choices, {'Office': 1.0}, temperature=2, max_tokens=1)
    assert (server.asked['temperature'], server.asked['max_tokens']) == (0, len('kitchen'))
    assert server.asked['messages'][0]['content'] == Request('Which?', choices=choices).wording


def test_a_decision_does_not_wait_for_the_explanation(vlm, server):
    server.replies = [[says('Yes'), says(', as I shall now explain at very great length'), STALL]]
    assert vlm.ask(None, yes_no=True).choice == 'yes'
    assert server.hung_up.wait(PATIENCE)
