"""A cancel aborts a request in every phase, and closes its connection."""

import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from axvlm_ros import load
from axvlm_ros.backends.server.transport import CONNECT_TIMEOUT
from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import CanceledError
from test.backends.server.scripted import (
    PATIENCE,
    STALL,
    says,
)


def test_dropping_the_stream_hangs_up(vlm, server):
    server.replies = [[says('A'), STALL]]
    assert next(vlm.stream(None)) == 'A'
    assert server.hung_up.wait(PATIENCE)


def is_canceled(action, when):
    """Run `action(cancel)` on a thread, and cancel it once `when` returns."""
    cancel = Cancel()
    with ThreadPoolExecutor() as pool:
        outcome = pool.submit(action, cancel)
        when(timeout=PATIENCE)
        cancel.set()
        return isinstance(outcome.exception(PATIENCE / 2), CanceledError)


@pytest.mark.parametrize('yes_no', [False, True])
@pytest.mark.parametrize('reply', [STALL, [STALL], [says('A'), STALL]])
def test_a_cancel_aborts_a_blocked_read_and_hangs_up(vlm, server, reply, yes_no):
    server.replies = [reply]
    assert is_canceled(lambda cancel: vlm.answer(Request(yes_no=yes_no), cancel), server.stalls.get)
    assert server.hung_up.wait(PATIENCE)


def test_a_cancel_aborts_loading(server):
    server.listings = [STALL]
    assert is_canceled(lambda cancel: load(server.url, cancel=cancel), server.stalls.get)


def test_a_cancel_aborts_a_tls_handshake_and_hangs_up():
    with socket.create_server(('127.0.0.1', 0)) as listener, ExitStack() as stack:
        url, accepted = f'https://127.0.0.1:{listener.getsockname()[1]}', []

        def client_hello(timeout):
            listener.settimeout(timeout)
            accepted.append(stack.enter_context(listener.accept()[0]))
            accepted[0].settimeout(CONNECT_TIMEOUT / 2)
            accepted[0].recv(2**16)

        assert is_canceled(lambda cancel: load(url, cancel=cancel), client_hello)
        assert accepted[0].recv(1) == b''


@pytest.mark.usefixtures('ctrl_c_raises')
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
    assert is_canceled(lambda cancel: vlm.answer(Request(), cancel), started.wait)
    released.set()
    sender[0].join(PATIENCE)
    assert [seen.path for seen in server.seen] == ['/v1/models']
