"""HTTP requests that a cancel or a time limit breaks off at any point.

This is `http.client` because a blocked read ends only when its socket is shut down, and the larger
libraries keep their sockets to themselves.
"""

import json
import socket
import ssl
import threading
from collections.abc import Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from functools import partial
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any

from axvlm_ros.backends.server.address import Address, without_secrets
from axvlm_ros.backends.server.refusal import RefusalError
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import DeadlineError, ModelError

CONNECT_TIMEOUT = 10.0
_MAX_BYTES = 8 * 2**20  # Of a body or an event.


class BrokenStreamError(ModelError):
    """The connection ended before the reply did."""


class Transport:
    """One connection a request, so that closing it stops the server's work on that request."""

    def __init__(self, address: Address, timeout: float) -> None:
        self.address = address
        self._timeout = timeout
        self._tls = ssl.create_default_context() if address.secure else None

    def get(self, route: str, cancel: Cancel) -> Any:
        with self._exchange(route, None, cancel) as response:
            return self._parsed(response.read(_MAX_BYTES))

    def events(self, route: str, body: object, cancel: Cancel) -> Generator[Any, None, None]:
        """The JSON events that answer `body`. A stream that ends without `[DONE]` is broken."""
        with self._exchange(route, json.dumps(body).encode(), cancel) as response:
            if response.headers.get_content_type() == 'application/json':
                yield self._parsed(response.read(_MAX_BYTES))  # It ignored `stream`.
                return
            for data in _event_data(response):
                cancel.check()
                if data == b'[DONE]':
                    return
                yield self._parsed(data)
            raise ConnectionError('the stream ended early')

    @contextmanager
    def _exchange(self, route: str, body: bytes | None, cancel: Cancel) -> Iterator[HTTPResponse]:
        with self._limited(cancel) as stop, closing(self._dial(stop)) as connection:
            try:
                with (
                    stop.interrupting(partial(_shut_down, connection.sock)),
                    self._send(connection, route, body) as response,
                ):
                    if response.status != 200:
                        raise self._refusal(response)
                    yield response
            except (OSError, HTTPException) as error:
                raise BrokenStreamError(
                    f'The server at {self.address} broke off before its answer was whole '
                    f"({self.address.quoted(error)}). Check the network and the server's log."
                ) from None

    @contextmanager
    def _limited(self, cancel: Cancel) -> Iterator[Cancel]:
        """A flag that is set by `cancel`, or else when the time is up."""
        stop = Cancel()
        timer = threading.Timer(min(self._timeout, threading.TIMEOUT_MAX), stop.set)
        timer.daemon = True
        with cancel.interrupting(stop.set):
            timer.start()
            try:
                yield stop
            except Exception:
                if stop.is_set:
                    raise DeadlineError(
                        f'The server at {self.address} did not finish in {self._timeout:g} s. '
                        'Check its load, or raise server_timeout.'
                    ) from None
                raise
            finally:
                timer.cancel()

    def _dial(self, stop: Cancel) -> HTTPConnection:
        """Connect on a thread that can be left behind: nothing interrupts a name lookup."""
        place = self.address.host, self.address.port
        connection = (
            HTTPSConnection(*place, timeout=CONNECT_TIMEOUT, context=self._tls)
            if self._tls
            else HTTPConnection(*place, timeout=CONNECT_TIMEOUT)
        )
        connected: Future[None] = Future()
        try:
            with stop.interrupting(connected.cancel):
                threading.Thread(target=_connect, args=(connection, connected), daemon=True).start()
                connected.result()
        except OSError as error:
            remedy = (
                'Check that it speaks https; for a private certificate, set SSL_CERT_FILE'
                if isinstance(error, ssl.SSLError)
                else 'Check the URL, and that the server is running'
            )
            raise ModelError(
                f'Cannot reach the server at {self.address} ({error}). {remedy}.'
            ) from error
        return connection

    def _send(self, connection: HTTPConnection, route: str, body: bytes | None) -> HTTPResponse:
        headers = {'Content-Type': 'application/json', 'User-Agent': 'axvlm_ros'}
        if self.address.authorization:
            headers['Authorization'] = self.address.authorization
        # A server may refuse and hang up in mid-upload; its reason can still be read.
        with suppress(ConnectionError):
            connection.request('POST' if body else 'GET', self.address.target(route), body, headers)
        return connection.getresponse()

    def _refusal(self, response: HTTPResponse) -> RefusalError:
        if location := response.getheader('Location'):
            return RefusalError(self.address, response.status, without_secrets(location))
        body: Any = response.reason
        with suppress(OSError, HTTPException, ValueError, RecursionError):
            body = response.read(_MAX_BYTES).decode(errors='replace') or body
            body = json.loads(body)
        return RefusalError(self.address, response.status, body)

    def _parsed(self, data: bytes) -> Any:
        text = data.decode(errors='replace')
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            raise ModelError(
                f'The server at {self.address} sent something other than JSON '
                f"({self.address.quoted(text)}). Check the URL and the server's log."
            ) from None
        if isinstance(found, dict) and (found.get('error') or found.get('object') == 'error'):
            error = found.get('error') or found
            code = error.get('code') if isinstance(error, dict) else None
            raise RefusalError(self.address, code if isinstance(code, int) else 0, error)
        return found


def _connect(connection: HTTPConnection, connected: Future[None]) -> None:
    try:
        connection.connect()
        connection.sock.settimeout(None)
        connected.set_result(None)
    except Exception as error:  # Setting the result of an abandoned future ends here too.
        connection.close()
        if connected.set_running_or_notify_cancel():
            connected.set_exception(error)


def _shut_down(link: socket.socket) -> None:
    with suppress(OSError):
        socket.socket.shutdown(link, socket.SHUT_RDWR)  # SSLSocket's own races with the reader.


def _event_data(response: HTTPResponse) -> Iterator[bytes]:
    """The data of each server-sent event; comments and other fields are skipped."""
    data = b''
    while (line := response.readline(_MAX_BYTES)) and len(data) < _MAX_BYTES:
        if line.startswith(b'data:'):
            data += line[5:]
        elif data and not line.strip():
            if data := data.strip():
                yield data
            data = b''
    if data.strip() == b'[DONE]':
        yield b'[DONE]'
