"""Replies that hold no answer, and logprobs that are not the answer's."""

import math
from itertools import chain, repeat

import pytest

from axvlm_ros.errors import BadRequestError, ModelError
from test.backends.server.scripted import DONE, Whole, counts, ends, says


@pytest.mark.parametrize('yes_no', [False, True])
@pytest.mark.parametrize(
    ('events', 'words'),
    [
        ([says(None, reasoning_content='Yes.'), ends()], 'only reasoning'),
        ([says('', reasoning='Yes.'), says('\n'), ends()], 'only reasoning'),
        ([says('<think>Yes.'), ends()], 'only reasoning'),
        ([says('Yes.</think>'), ends()], 'only reasoning'),
        ([says('Yes'), says('<think>Or not'), ends()], 'ended inside it'),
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
