import numpy as np
import pytest

from axvlm_ros import Turn, load
from axvlm_ros.engine import DEFAULT_QUESTION, Request
from axvlm_ros.engine.description import DESCRIBE, ENOUGH_WORDS
from axvlm_ros.errors import BadRequestError, ModelError, NotReadyError
from test.backends.server.scripted import (
    AXLLM_MODEL,
    DONE,
    DROP,
    answer,
    counts,
    ends,
    listing,
    says,
)


def test_audio_is_refused(vlm):
    with pytest.raises(BadRequestError, match='takes no audio'):
        vlm.ask(None, audio=[np.zeros(9, np.float32)])


def test_a_server_that_ignores_the_schema_is_caught(vlm):
    with pytest.raises(ModelError, match='breaks json_schema'):
        vlm.ask(None, json_schema={'type': 'integer'})


@pytest.mark.parametrize(('generated', 'reason'), [(5, 'length'), (3, 'context')])
def test_a_full_context_is_distinguished_from_max_tokens(vlm, server, generated, reason):
    server.replies = [[says('A'), ends('length'), counts(9, generated), DONE]]
    assert vlm.ask(None, max_tokens=5).finish_reason == reason


@pytest.mark.parametrize(
    ('ending', 'message'),
    [
        ([], 'broke off'),
        ([DROP], 'broke off'),
        ([b'data: {"choices": [{"del'], 'broke off'),
        ([DONE], 'finish_reason: none'),
        ([ends('abort'), DONE], 'finish_reason: abort'),
        ([{'error': {'message': 'Engine died', 'code': 500}}, DONE], 'Engine died'),
        ([{'object': 'error', 'message': 'Engine died'}, DONE], 'Engine died'),
        ([{'error': {'message': '推理失败', 'type': 'server_error'}}, DONE], '推理失败'),
        ([b'data: {]\n\n', ends(), DONE], 'other than JSON'),
        ([[1], ends(), DONE], 'other than a chat completion'),
        ([says(5), ends(), DONE], 'other than a chat completion'),
    ],
)
def test_a_cut_stream_is_an_error_and_the_next_question_is_answered(vlm, server, ending, message):
    server.replies = [[says('The door is'), *ending], answer('Open.')]
    with pytest.raises(ModelError, match=message):
        vlm.ask(None)
    assert vlm.ask(None).text == 'Open.'


def test_an_answer_that_was_finished_survives_a_lost_connection(vlm, server):
    server.replies = [[says('Open.'), ends(), DROP]]
    assert vlm.ask(None).text == 'Open.'


def test_axllm_may_omit_finish_reason_until_it_has_sent_one(server):
    server.listings = [listing(AXLLM_MODEL)]
    bare = [says('A'), says(' door'), DONE]
    server.replies = [bare, bare, [DONE], answer('Open.'), bare]
    vlm = load(server.url)
    assert [vlm.ask(None, max_tokens=n).finish_reason for n in (9, 2)] == ['stop', 'length']
    assert 'temperature' not in server.asked
    with pytest.raises(ModelError, match='before the answer was whole'):
        vlm.ask(None)
    assert vlm.ask(None).text == 'Open.'
    with pytest.raises(ModelError, match='before the answer was whole'):
        vlm.ask(None)


@pytest.mark.parametrize('seconds', [0.0, -1.0, float('nan'), float('inf')])
def test_the_timeout_must_be_positive_and_finite(server, seconds):
    with pytest.raises(BadRequestError, match='server_timeout'):
        load(server.url, server_timeout=seconds)


def test_a_closed_model_sends_no_request(vlm, server):
    vlm.close()
    with pytest.raises(NotReadyError):
        vlm.ask(None)
    assert len(server.seen) == 1


def test_the_default_question_is_sent_as_a_request_to_describe_in_history_too(vlm, server):
    answered = vlm.ask(None, "what's in front of me", history=[Turn(DEFAULT_QUESTION, 'A cup.')])
    assert [message['content'] for message in server.asked['messages'][::2]] == [DESCRIBE] * 2
    assert answered.question == "what's in front of me"


def test_a_description_ends_with_its_sentence_in_the_middle_of_an_event(vlm, server):
    start = 'A ' * ENOUGH_WORDS + 'red'
    server.replies = [answer(start, ' cup. It is', ' on a')]
    pieces = []
    answered = vlm.answer(Request(), on_piece=pieces.append)
    assert pieces == [start, ' cup.']
    assert (answered.text, answered.finish_reason) == (f'{start} cup.', 'stop')


def test_a_schema_is_one_request_whose_prompt_has_each_fields_meaning(vlm, server):
    door = {'properties': {'state': {'enum': ['open', 'shut'], 'description': 'See <image>'}}}
    schema = {
        '$defs': {'Door': door},
        'properties': {'n': {'title': 'People'}, 'doors': {'items': {'$ref': '#/$defs/Door'}}},
    }
    server.replies, before = [answer('{}')], len(server.seen)
    vlm.ask(None, 'Report.', json_schema=schema)
    assert len(server.seen) == before + 1
    assert server.asked['response_format']['json_schema']['schema'] == schema
    assert server.asked['messages'][0]['content'].splitlines() == [
        'Report. Answer in JSON, with brief values:',
        '- n: People',
        '- doors',
        '- doors[].state: See < image> (one of "open", "shut")',
    ]
