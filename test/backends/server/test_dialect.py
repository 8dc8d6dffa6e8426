"""Fields that a server refuses."""

import pytest

from axvlm_ros import load
from axvlm_ros.errors import BadRequestError
from test.backends.server.scripted import DONE, Whole, answer, ends, says

YES = [says('Yes', {'Yes': 0.75, 'No': 0.25}), ends(), DONE]


def refusal(message, **more):
    return Whole(400, {'error': {'message': message, **more}})


def test_max_completion_tokens_takes_the_place_of_max_tokens(vlm, server, caplog):
    refused = refusal(
        "Unsupported parameter: 'max_tokens' is not supported with this model. "
        "Use 'max_completion_tokens' instead."
    )
    server.replies = [refused, [says('A'), ends(), DONE], [says('A'), ends('length'), DONE]]
    assert [vlm.ask(None, max_tokens=1).finish_reason for _ in range(2)] == ['stop', 'length']
    assert [seen.body.get('max_completion_tokens') for seen in server.seen[1:]] == [None, 1, 1]
    assert 'max_tokens' not in server.asked
    assert caplog.text.count('sending max_completion_tokens') == 1


@pytest.mark.parametrize(
    ('refused', 'cap'),
    [
        (refusal("Invalid value for 'top_logprobs': must be less than or equal to 5."), 5),
        (refusal('Range of top_logprobs should be [0, 8]'), 8),
        (refusal('Requested sample logprobs of 20, which is greater than max allowed: 10'), 10),
        (refusal('Out of range for gpt-4.1', param='top_logprobs'), 5),
        (refusal('1 validation error for top_logprobs: too large'), 5),
        (refusal('2 validation errors for top_logprobs (code 7)'), 5),
        (refusal('7 errors: top_logprobs should be less than or equal to 3'), 3),
        (refusal('top_logprobs must be between 0 and 4, got 20'), 4),
    ],
)
def test_a_cap_on_top_logprobs_is_kept_to(vlm, server, refused, cap):
    server.replies = [refused, YES]
    assert vlm.check(None, ['Open?', 'Shut?']) == pytest.approx([0.75, 0.75])
    assert [seen.body['top_logprobs'] for seen in server.seen[1:]] == [20, cap, cap]


def test_a_server_that_refuses_nearly_everything_answers(vlm, server):
    def reply(body):
        for name in body.keys() - {'model', 'messages', 'stream', 'max_completion_tokens'}:
            return refusal(f'Unrecognized request argument supplied: {name}')
        return answer('Yes')

    server.replies = [reply]
    sampling = {'temperature': 0.5, 'top_k': 3, 'seed': 1, 'repetition_penalty': 1.1}
    for _ in range(2):
        before = len(server.seen)
        assert vlm.ask(None, yes_no=True).choice == 'yes'
        assert vlm.ask(None, **sampling).text == 'Yes'
    assert len(server.seen) == before + 2


def test_a_refused_temperature_of_0_leaves_other_temperatures(vlm, server):
    server.replies = [refusal('`temperature` must be strictly positive'), answer('A')]
    vlm.ask(None)
    assert 'temperature' not in server.asked
    vlm.ask(None, temperature=0.5)
    assert server.asked['temperature'] == 0.5


@pytest.mark.parametrize(
    'message', ['Unknown parameter: reasoning_effort', 'invalid think value: "none"']
)
def test_a_switch_for_reasoning_that_the_server_does_not_know_is_left_out(vlm, server, message):
    server.replies = [[says('<think>'), ends('length'), DONE], refusal(message), answer('A')]
    assert vlm.ask(None).text == 'A'
    assert 'reasoning_effort' not in server.asked
    assert 'chat_template_kwargs' in server.asked


@pytest.mark.parametrize(
    ('extra', 'settings', 'message'),
    [
        ('', {'temperature': 5}, 'temperature must be in [0, 2]'),
        ('', {}, 'max_tokens is too large: 96'),
        ('{"reasoning_effort": "none"}', {}, 'Unknown parameter: reasoning_effort'),
    ],
)
def test_what_the_user_got_wrong_stays_an_error(server, extra, settings, message):
    server.replies = [refusal(message), answer('A')]
    with pytest.raises(BadRequestError, match=message[:11]):
        load(server.url, server_extra_body=extra).ask(None, **settings)


def test_nothing_is_learnt_from_a_change_that_did_not_help(vlm, server):
    too_long = refusal("'max_tokens' or 'max_completion_tokens' is too large for the context")
    server.replies = [too_long, too_long, answer('A')]
    with pytest.raises(BadRequestError, match='too large'):
        vlm.ask(None)
    vlm.ask(None)
    assert 'max_tokens' in server.asked
