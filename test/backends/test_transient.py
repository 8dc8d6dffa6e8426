"""Which failures to reach a server are worth another try. test_hub.py has those of the hub."""

import socket
import threading

import pytest

from axvlm_ros import VlmError, load
from test.backends.server.scripted import DROP, STALL, ScriptedServer, Whole, listing

LOADING = Whole(503, {'error': {'code': 503, 'message': 'Loading model'}})


def is_transient(url, **options):
    with pytest.raises(VlmError) as raised:
        load(url, **options)
    return raised.value.transient


def is_transient_reply(reply, **options):
    with ScriptedServer() as server:
        server.listings = [reply]
        return is_transient(server.url, **options)


@pytest.mark.parametrize('status', [408, 429, 500, 502, 503, 504])
def test_a_busy_or_broken_server_may_recover(status):
    assert is_transient_reply(Whole(status, 'Not now'))


@pytest.mark.parametrize('status', [301, 400, 401, 403, 404])
def test_a_refusal_is_final(status):
    assert not is_transient_reply(Whole(status, 'No'))


@pytest.mark.parametrize('reply', [listing(), Whole(200, {'data': None}), [DROP]])
def test_an_empty_list_or_a_broken_connection_may_pass(reply):
    assert is_transient_reply(reply)


@pytest.mark.parametrize('reply', [STALL, LOADING])
def test_a_server_that_outlasts_the_timeout_may_still_come(reply):
    assert is_transient_reply(reply, server_timeout=0.1)


@pytest.mark.parametrize('reply', [listing('a', 'b'), Whole(200, '<html>'), Whole(200, {'a': 1})])
def test_several_models_or_another_kind_of_server_are_final(reply):
    assert not is_transient_reply(reply)


def test_a_closed_port_may_open_but_a_bad_url_or_option_is_final():
    with ScriptedServer(late=True) as server:
        assert is_transient(server.url)
        assert not is_transient(server.url, server_timeout=0)
        assert not is_transient(f'{server.url}:80')


def test_a_name_that_does_not_resolve_yet_may_later(monkeypatch):
    def no_dns(*arguments, **options):
        raise socket.gaierror(socket.EAI_NONAME, 'Name or service not known')

    monkeypatch.setattr(socket, 'getaddrinfo', no_dns)
    assert is_transient('http://localhost:8080')


@pytest.mark.parametrize(('reply', 'transient'), [(b'', True), (b'HTTP/1.1 400 No\r\n\r\n', False)])
def test_a_tls_handshake_may_break_off_but_a_peer_without_tls_is_final(reply, transient):
    def serve():
        with listener.accept()[0] as connection:
            connection.recv(2**16)
            connection.sendall(reply)

    with socket.create_server(('127.0.0.1', 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        assert is_transient(f'https://127.0.0.1:{listener.getsockname()[1]}') == transient
