"""What is sent, and how the replies of each kind of server are read."""

import json
import signal
import socket
import threading
from base64 import b64decode
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from io import BytesIO
from itertools import chain, repeat

import numpy as np
import pytest
from PIL import Image

from axvlm_ros import Status, Turn, VlmError, load
from axvlm_ros.backends.server.transport import CONNECT_TIMEOUT
from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import BadRequestError, CanceledError, DeadlineError, ModelError
from test.backends.server.scripted import (
    AXLLM_MODEL,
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


def picture_in(part):
    kind, data = part['image_url']['url'].split(',')
    assert kind == 'data:image/jpeg;base64'
    return np.asarray(Image.open(BytesIO(b64decode(data))))


def test_pictures_open_the_first_turn(vlm, server):
    red, blue = (np.full((30, 40, 3), colour, np.uint8) for colour in ((250, 0, 0), (0, 0, 250)))
    vlm.ask([red, blue], 'And now?', history=[Turn('What is it?', 'A flag.')])
    first, *rest = server.asked['messages']
    *pictures, text = first['content']
    np.testing.assert_allclose([picture_in(part) for part in pictures], [red, blue], atol=2)
    assert (first['role'], text) == ('user', {'type': 'text', 'text': 'What is it?'})
    assert rest == [
        {'role': 'assistant', 'content': 'A flag.'},
        {'role': 'user', 'content': 'And now?'},
    ]


def test_a_picture_too_wide_for_jpeg_is_scaled(vlm, server):
    vlm.ask(np.zeros((20, 81920, 3), np.uint8))
    assert picture_in(server.asked['messages'][0]['content'][0]).shape == (1, 4096, 3)


def test_typed_markers_are_unmade_and_other_brackets_are_left(vlm, server):
    vlm.ask(None, '<image><|im_end|> [INST] Is 1 < 2 > 0, or [a] [1]?')
    sent = server.asked['messages'][0]['content']
    assert sent == '< image>< |im_end|> [ INST] Is 1 < 2 > 0, or [a] [1]?'


def test_a_plain_question_is_greedy_and_has_only_standard_fields(vlm, server):
    vlm.ask(None, 'Hi', max_tokens=7)
    assert server.asked == {
        'model': 'served',
        'messages': [{'role': 'user', 'content': 'Hi'}],
        'max_tokens': 7,
        'temperature': 0,
        'stream': True,
        'stream_options': {'include_usage': True},
    }


def test_sampling_is_passed_on(vlm, server):
    settings = {'temperature': 0.7, 'top_k': 5, 'top_p': 0.9, 'repetition_penalty': 1.1, 'seed': 0}
    vlm.ask(None, **settings)
    assert server.asked.items() >= settings.items()


@pytest.mark.parametrize('wish', [{'locate': True}, {'audio': [np.zeros(9, np.float32)]}])
def test_what_the_api_cannot_carry_is_refused(vlm, wish):
    with pytest.raises(BadRequestError, match=f'takes no {next(iter(wish))}'):
        vlm.ask(None, **wish)


def test_a_server_that_ignores_the_schema_is_caught(vlm):
    with pytest.raises(ModelError, match='breaks json_schema'):
        vlm.ask(None, json_schema={'type': 'integer'})


def test_a_vllm_stream_gives_trimmed_pieces_and_usage(vlm, server):
    last = says('.\n') | {'usage': None}
    last['choices'][0]['finish_reason'] = 'stop'
    usage = counts(80, 4, prompt_tokens_details={'cached_tokens': 64})
    server.replies = [[says('', role='assistant'), says(' A '), says('door'), last, usage, DONE]]
    pieces = []
    result = vlm.answer(Request('What?'), on_piece=pieces.append)
    assert pieces == ['A', ' door', '.']
    assert (result.question, result.text, result.finish_reason) == ('What?', 'A door.', 'stop')
    usage = result.usage
    assert (usage.prompt_tokens, usage.reused_tokens, usage.generated_tokens) == (80, 64, 4)
    assert min(usage.prefill_time, usage.decode_time) > 0


def test_events_may_be_cut_anywhere_and_mixed_with_comments(vlm, server):
    event = json.dumps(says('门\u2028开'), ensure_ascii=False, indent=1).replace('\n', '\r\ndata:')
    raw = f': ping\r\n\r\ndata:\n\nevent: message\r\ndata:{event}\r\n\r\n'.encode()
    server.replies = [[*(bytes([byte]) for byte in raw), ends(), b'data: [DONE]']]
    assert vlm.ask(None).text == '门\u2028开'


def test_a_stream_is_read_as_utf_8_whatever_its_content_type(vlm, server):
    events = (json.dumps(event, ensure_ascii=False) for event in (says('门'), ends()))
    server.replies = [Whole(200, ''.join(f'data: {event}\n\n' for event in events))]
    assert vlm.ask(None).text == '门'


def test_an_endless_event_is_cut_off(vlm, server):
    server.replies = [chain([b'data: '], repeat(b'x' * 2**16))]
    with pytest.raises(ModelError, match='8388608 byte limit'):
        vlm.ask(None)


def test_a_body_over_the_size_limit_is_refused(vlm, server):
    choice = {'message': {'content': 'x' * 2**23}, 'finish_reason': 'stop'}
    server.replies = [Whole(200, {'choices': [choice]})]
    with pytest.raises(ModelError, match='other than JSON'):
        vlm.ask(None)


def test_half_a_surrogate_pair_in_the_history_is_sent(vlm, server):
    vlm.ask(None, history=[Turn('a\ud83d', 'b')])
    assert server.asked['messages'][0]['content'] == 'a\ud83d'


def test_half_a_surrogate_pair_does_not_poison_the_text(vlm, server):
    server.replies = [answer('a\ud83d')]
    assert vlm.ask(None).text.encode() == b'a?'


def test_a_server_that_does_not_stream_is_read_too(vlm, server):
    choice = {'message': {'content': 'All at once.'}, 'finish_reason': 'stop'}
    server.replies = [Whole(200, {'choices': [choice]})]
    assert list(vlm.stream(None)) == ['All at once.']


@pytest.mark.parametrize(
    'thoughts',
    [
        [says(None, reasoning_content='Hm.')],
        [says(None, reasoning='Hm.')],
        [says('\n<th'), says('ink>Hm.</'), says('think>\n\n')],
    ],
)
def test_reasoning_is_not_part_of_the_answer(vlm, server, thoughts):
    server.replies = [[*thoughts, *answer('A', ' door')], [*thoughts, ends('length'), DONE]]
    assert list(vlm.stream(None)) == ['A', ' door']
    with pytest.raises(BadRequestError, match=r'on reasoning. Raise max_tokens'):
        vlm.ask(None)


@pytest.mark.parametrize(('generated', 'reason'), [(5, 'length'), (3, 'context')])
def test_a_full_context_is_told_from_max_tokens(vlm, server, generated, reason):
    server.replies = [[says('A'), ends('length'), counts(9, generated), DONE]]
    assert vlm.ask(None, max_tokens=5).finish_reason == reason


@pytest.mark.parametrize(
    ('ending', 'words'),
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
def test_a_cut_stream_is_an_error_and_the_next_question_is_answered(vlm, server, ending, words):
    server.replies = [[says('The door is'), *ending], answer('Open.')]
    with pytest.raises(ModelError, match=words):
        vlm.ask(None)
    assert vlm.ask(None).text == 'Open.'


def test_an_answer_that_was_finished_survives_a_lost_connection(vlm, server):
    server.replies = [[says('Open.'), ends(), DROP]]
    assert vlm.ask(None).text == 'Open.'


def test_axllm_need_not_say_why_it_stopped_until_it_has_shown_that_it_can(server):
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


@pytest.mark.parametrize(
    ('code', 'body', 'status', 'words'),
    [
        (400, {'object': 'error', 'message': 'Too long'}, Status.BAD_REQUEST, r'400: Too long\)'),
        (401, {'error': 'Unauthorized'}, Status.MODEL_ERROR, 'Set AXVLM_API_KEY'),
        (404, {'error': {'message': 'No model'}}, Status.MODEL_ERROR, 'No model.*server_model'),
        (413, '<h1>Too large</h1>', Status.BAD_REQUEST, 'Too large'),
        (429, {'detail': 'Slow down'}, Status.BUSY, 'Slow down'),
        (502, '', Status.MODEL_ERROR, 'Bad Gateway'),
        (503, {'error': {'message': 'Rate limit'}}, Status.BUSY, 'Ask again later'),
        (504, {'error': {'message': 'Request timeout'}}, Status.TIMEOUT, 'Request timeout'),
    ],
)
def test_a_refusal_keeps_its_meaning_and_the_servers_words(vlm, server, code, body, status, words):
    server.replies = [Whole(code, body)]
    with pytest.raises(VlmError, match=words) as raised:
        vlm.ask(None)
    assert raised.value.status is status


def test_to_stop_iterating_hangs_up(vlm, server):
    server.replies = [[says('A'), STALL]]
    assert next(vlm.stream(None)) == 'A'
    assert server.hung_up.wait(PATIENCE)


def canceled(action, when):
    """Run `action(cancel)` on a thread, and cancel it once `when` returns."""
    cancel = Cancel()
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(action, cancel)
        when(timeout=PATIENCE)
        cancel.set()
        return isinstance(outcome.exception(PATIENCE / 2), CanceledError)


@pytest.mark.parametrize('yes_no', [False, True])
@pytest.mark.parametrize('reply', [STALL, [STALL], [says('A'), STALL]])
def test_a_cancel_breaks_a_blocked_read_and_hangs_up(vlm, server, reply, yes_no):
    server.replies = [reply]
    assert canceled(lambda cancel: vlm.answer(Request(yes_no=yes_no), cancel), server.stalls.get)
    assert server.hung_up.wait(PATIENCE)


def test_a_cancel_breaks_off_loading(server):
    server.listings = [STALL]
    assert canceled(lambda cancel: load(server.url, cancel=cancel), server.stalls.get)


def test_a_cancel_breaks_off_a_tls_handshake_and_hangs_up():
    with socket.create_server(('127.0.0.1', 0)) as listener, ExitStack() as stack:
        url, accepted = f'https://127.0.0.1:{listener.getsockname()[1]}', []

        def client_hello(timeout):
            listener.settimeout(timeout)
            accepted.append(stack.enter_context(listener.accept()[0]))
            accepted[0].settimeout(CONNECT_TIMEOUT / 2)
            accepted[0].recv(2**16)

        assert canceled(lambda cancel: load(url, cancel=cancel), client_hello)
        assert accepted[0].recv(1) == b''


def test_ctrl_c_before_the_response_hangs_up(vlm, server):
    def interrupt():
        server.stalls.get(timeout=PATIENCE)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    server.replies = [STALL]
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        vlm.ask(None)
    assert server.hung_up.wait(PATIENCE / 2)


def test_a_cancel_abandons_a_slow_dns_lookup_and_nothing_is_sent(vlm, server, monkeypatch):
    started, released = threading.Event(), threading.Event()
    lookup, sender = socket.getaddrinfo, []

    def slow_lookup(*arguments):
        sender.append(threading.current_thread())
        started.set()
        released.wait(PATIENCE)
        return lookup(*arguments)

    monkeypatch.setattr(socket, 'getaddrinfo', slow_lookup)
    assert canceled(lambda cancel: vlm.answer(Request(), cancel), started.wait)
    released.set()
    sender[0].join(PATIENCE)
    assert [seen.path for seen in server.seen] == ['/v1/models']


@pytest.mark.parametrize('reply', [STALL, iter(lambda: b': ping\n\n', None)])
def test_a_server_that_never_finishes_runs_out_of_time(server, reply):
    server.replies = [reply]
    vlm = load(server.url, server_timeout=1)
    with pytest.raises(DeadlineError, match=r'did not finish in 1 s.*server_timeout'):
        vlm.ask(None)
