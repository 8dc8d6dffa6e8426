"""URLs and credentials, which no message may show."""

import logging
import socket
import traceback
from base64 import b64encode

import pytest

from axvlm_ros import VlmError, load
from test.backends.server.scripted import (
    Whole,
)

SECRET = 'hunter2-hunter2'


def test_the_key_is_a_bearer_token(server, monkeypatch):
    load(server.url)
    monkeypatch.setenv('AXVLM_API_KEY', f'{SECRET}\n')
    load(server.url).ask(None)
    assert [seen.authorization for seen in server.seen] == [None, *[f'Bearer {SECRET}'] * 2]


def test_credentials_and_a_query_in_the_url_are_sent(server):
    load(server.url.replace('//', '//robot:a%2Fb@') + '/v1?version=2').ask(None)
    assert server.seen[-1].authorization == 'Basic ' + b64encode(b'robot:a/b').decode()
    assert server.seen[-1].path == '/v1/chat/completions?version=2'


def traceback_of(action):
    with pytest.raises(VlmError) as raised:
        action()
    return ''.join(traceback.format_exception(raised.value))


@pytest.mark.parametrize('place', ['key', 'password', 'query'])
@pytest.mark.parametrize(
    'echo',
    [
        Whole(401, {'error': {'message': f'Incorrect API key: {SECRET}'}}),
        Whole(500, 'x' * 392 + SECRET),
        Whole(308, '', headers=[('Location', f'/v2/chat/completions?key={SECRET}')]),
        [{'error': SECRET}],
        [{'choices': SECRET}],
        [f'data: {SECRET}\n\n'.encode()],
    ],
)
def test_a_secret_is_never_shown_even_if_the_server_echoes_it(
    server, monkeypatch, caplog, place, echo
):
    caplog.set_level(logging.DEBUG)
    caplog.set_level(logging.DEBUG, 'httpcore2.http11')
    if place == 'key':
        monkeypatch.setenv('AXVLM_API_KEY', SECRET)
    urls = {
        'password': server.url.replace('//', f'//robot:{SECRET}@'),
        'query': f'{server.url}?key={SECRET}',
    }
    server.replies = [echo]
    vlm = load(urls.get(place, server.url))
    assert SECRET[:6] not in traceback_of(lambda: vlm.ask(None)) + caplog.text + str(vlm.facts)


@pytest.mark.parametrize(
    'form',
    [
        'http://',
        'http://u:{}@',
        'http://u:{}@{}0000000',
        'http://u:{}#x@{}',
        'http://u:{}@[{}',
        'http://u:{}/x@{}',
        'http://u:{}@a..b',
    ],
)
def test_a_malformed_url_is_refused_without_showing_its_password(server, monkeypatch, form):
    monkeypatch.delattr(socket, 'getaddrinfo')
    url = form.format(SECRET, server.url.removeprefix('http://'))
    shown = traceback_of(lambda: load(url))
    assert 'URL is malformed' in shown
    assert SECRET not in shown


def test_a_key_with_a_newline_is_refused_without_showing_it(server, monkeypatch):
    monkeypatch.setenv('AXVLM_API_KEY', f'{SECRET}\nsecond line')
    shown = traceback_of(lambda: load(server.url))
    assert 'AXVLM_API_KEY holds' in shown
    assert SECRET not in shown
