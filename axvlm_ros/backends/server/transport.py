"""JSON and server-sent events over HTTP, with a time limit, size limits and clear errors."""

import json
import logging
import ssl
import threading
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import replace
from typing import Any

import httpx2

from axvlm_ros.backends.server.address import Address
from axvlm_ros.backends.server.api_error import ApiError
from axvlm_ros.backends.server.interruptible import send
from axvlm_ros.backends.server.redaction import without_secrets
from axvlm_ros.backends.server.retry import retry_after
from axvlm_ros.backends.transient import is_tls_refusal
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import DeadlineError, ModelError, spelled

CONNECT_TIMEOUT = 10.0
_MAX_BYTES = 8 * 2**20  # Of a body or an event.
_HEADERS = {
    'Accept-Encoding': 'identity',
    'Content-Type': 'application/json',
    'User-Agent': 'axvlm_ros',
}


class BrokenStreamError(ModelError):
    """The connection ended before the response did."""


class Transport:
    """One connection per request, so that closing it stops the server's work on that request."""

    def __init__(self, address: Address, timeout: float) -> None:
        self.address = address
        self.timeout = timeout
        self._tls = ssl.create_default_context()
        if address.secrets:  # Its debug lines quote response headers, which may echo a secret.
            logging.getLogger('httpcore2.http11').setLevel(logging.INFO)

    def get(self, route: str, cancel: Cancel) -> Any:
        with self._request(route, None, cancel) as response:
            return self._parse_json(_read_text(response))

    def post(self, route: str, body: object, cancel: Cancel) -> Any:
        with self._request(route, json.dumps(body).encode(), cancel) as response:
            return self._parse_json(_read_text(response))

    def beside_api(self) -> 'Transport':
        """For the server's own routes, which lie beside /v1."""
        other = copy(self)
        other.address = replace(self.address, path=self.address.path.removesuffix('/v1'))
        return other

    def events(self, route: str, body: object, cancel: Cancel) -> Generator[Any, None, None]:
        """The JSON events that answer `body`. A stream that ends without `[DONE]` is broken."""
        # Unlike httpx2's `json=`, this escapes a lone surrogate instead of failing on it.
        with self._request(route, json.dumps(body).encode(), cancel) as response:
            if response.headers.get('Content-Type', '').lower().startswith('application/json'):
                yield self._parse_json(_read_text(response))  # The server ignored `stream`.
                return
            # `EventSource` refuses a stream that is labelled as anything else.
            stream = httpx2.Response(
                200,
                headers={'Content-Type': 'text/event-stream'},
                content=_terminated(response.iter_raw()),
                request=response.request,
            )
            for event in httpx2.EventSource(stream, max_event_size=_MAX_BYTES):
                cancel.check()
                if (data := event.data.strip()) == '[DONE]':
                    return
                if data:
                    yield self._parse_json(data)
            raise httpx2.ReadError('the stream ended early')

    @contextmanager
    def _request(self, route: str, body: bytes | None, cancel: Cancel) -> Iterator[httpx2.Response]:
        request = httpx2.Request(
            'POST' if body else 'GET',
            self.address.url(route),
            headers=_HEADERS,
            content=body,
            extensions={'timeout': httpx2.Timeout(None, connect=CONNECT_TIMEOUT).as_dict()},
        )
        if self.address.authorization:
            request.headers['Authorization'] = self.address.authorization
        try:
            with self.with_timeout(cancel) as stop, send(request, self._tls, stop) as response:
                if response.status_code != 200:
                    raise self._api_error(response)
                yield response
        except (httpx2.ConnectError, httpx2.ConnectTimeout) as error:
            remedy = (
                'Check that it speaks https; for a private certificate, set SSL_CERT_FILE'
                if is_tls_refusal(error)
                else 'Check the URL, and that the server is running'
            )
            raise ModelError(
                f'Cannot reach the server at {self.address} ({error}). {remedy}.',
                transient=not is_tls_refusal(error),
            ) from error
        except (httpx2.RequestError, OSError) as error:
            raise BrokenStreamError(
                f'The server at {self.address} broke off before its answer was whole '
                f"({self.address.sanitise(error)}). Check the network and the server's log.",
                transient=not is_tls_refusal(error),
            ) from None

    @contextmanager
    def with_timeout(self, cancel: Cancel) -> Iterator[Cancel]:
        """A `Cancel` that is set by `cancel`, by the timeout, or when the block ends."""
        stop = Cancel()
        timer = threading.Timer(min(self.timeout, threading.TIMEOUT_MAX), stop.set)
        timer.daemon = True
        with cancel.interrupting(stop.set):
            timer.start()
            try:
                yield stop
            except Exception:
                if stop.is_set:
                    raise DeadlineError(
                        f'The server at {self.address} did not finish in {self.timeout:g} s. '
                        f'Check its load, or raise {spelled("server_timeout")}.',
                        transient=True,
                    ) from None
                raise
            finally:
                timer.cancel()
                stop.set()  # After Ctrl-C, the request may still be waiting for its response.

    def _api_error(self, response: httpx2.Response) -> ApiError:
        if location := response.headers.get('Location'):
            return ApiError(self.address, response.status_code, without_secrets(location))
        body: Any = response.reason_phrase
        with suppress(httpx2.RequestError, ValueError, RecursionError):
            body = _read_text(response) or body
            body = json.loads(body)
        return ApiError(self.address, response.status_code, body, retry_after(response.headers))

    def _parse_json(self, text: str) -> Any:
        try:
            found = json.loads(text)
        except (ValueError, RecursionError):
            raise ModelError(
                f'The server at {self.address} sent something other than JSON '
                f"({self.address.sanitise(text)}). Check the URL and the server's log."
            ) from None
        if isinstance(found, dict) and (found.get('error') or found.get('object') == 'error'):
            error = found.get('error') or found
            code = error.get('code') if isinstance(error, dict) else None
            raise ApiError(self.address, code if isinstance(code, int) else 0, error)
        return found


def _read_text(response: httpx2.Response) -> str:
    """The body, cut at the size limit."""
    return next(response.iter_raw(_MAX_BYTES), b'').decode(errors='replace')


def _terminated(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Add the blank line after a final `[DONE]`, without which the event would be dropped."""
    tail = b''
    for chunk in chunks:
        tail = (tail + chunk)[-16:]
        yield chunk
    if tail.rstrip().endswith(b'[DONE]'):
        yield b'\n\n'
