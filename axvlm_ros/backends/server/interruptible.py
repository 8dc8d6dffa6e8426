"""An HTTP request that another thread can abort at any point."""

import socket
import ssl
import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import Any

import httpx2

from axvlm_ros.engine import Cancel


@contextmanager
def send(request: httpx2.Request, tls: ssl.SSLContext, cancel: Cancel) -> Iterator[httpx2.Response]:
    """The streamed response, on a connection of its own that `cancel` shuts down.

    The request is sent from a daemon thread, which a cancel abandons: nothing can interrupt a DNS
    lookup, and httpx2 shows its socket only once it is connected.
    """
    cleanup = ExitStack()
    # Not a `Client`, which logs each URL with its query. A transport also ignores proxy
    # variables, redirects and cookies.
    transport = cleanup.enter_context(httpx2.HTTPTransport(verify=tls))
    response: Future[httpx2.Response] = Future()
    woken = threading.Event()

    def trace(event: str, info: dict[str, Any]) -> None:
        if event == 'connection.connect_tcp.complete':
            stream = cleanup.enter_context(closing(info['return_value']))
            # A duplicate, because TLS detaches the original and httpx2 may close it at any time.
            duplicate = cleanup.enter_context(stream.get_extra_info('socket').dup())
            cleanup.enter_context(cancel.interrupting(partial(_shut_down, duplicate)))

    def run() -> None:
        try:
            response.set_result(cleanup.enter_context(closing(transport.handle_request(request))))
        except Exception as error:
            response.set_exception(error)
        woken.set()

    request.extensions['trace'] = trace
    try:
        with cancel.interrupting(woken.set):
            threading.Thread(target=run, daemon=True).start()
            woken.wait()
        cancel.check()
        response.result().request = request
        yield response.result()
    finally:
        response.add_done_callback(lambda _: cleanup.close())


def _shut_down(connection: socket.socket) -> None:
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
