"""A fake OpenAI-compatible server on loopback, whose responses and faults a test scripts."""

import json
import math
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from typing import Any

DONE = b'data: [DONE]\n\n'
STALL = 'Say nothing more until the client hangs up.'
DROP = 'Hang up in mid-chunk.'
PATIENCE = 60  # The timeout, in seconds, of every wait in these tests.

AXLLM_MODEL = {'id': 'Qwen3-VL', 'owned_by': 'openai-api', 'prefill_max_token_num': 1152}


@dataclass(frozen=True)
class Whole:
    """A response that is not streamed."""

    status: int
    body: Any
    headers: tuple = ()


@dataclass(frozen=True)
class Seen:
    """A request that the server received."""

    path: str
    authorization: str
    body: Any


def listing(*models):
    return Whole(200, {'data': [{'id': m} if isinstance(m, str) else m for m in models]})


def says(content, likeliest=None, **delta):
    """The event of one token; `likeliest` is its top_logprobs, as {token: probability}."""
    choice = {'index': 0, 'delta': {'content': content, **delta}, 'finish_reason': None}
    if likeliest:
        top = [{'token': token, 'logprob': math.log(p)} for token, p in likeliest.items()]
        entry = {'token': content, 'logprob': math.log(likeliest[content]), 'top_logprobs': top}
        choice['logprobs'] = {'content': [entry]}
    return {'choices': [choice]}


def ends(reason='stop'):
    return {'choices': [{'index': 0, 'delta': {}, 'finish_reason': reason}]}


def counts(prompt, completion, **more):
    return {
        'choices': [],
        'usage': {'prompt_tokens': prompt, 'completion_tokens': completion, **more},
    }


def answer(*contents):
    return [*map(says, contents), ends(), DONE]


class ScriptedServer(ThreadingHTTPServer):
    """Gives `listings`, then `replies`, in turn; the last of each repeats.

    A reply is a `Whole`, or a list of events, raw bytes, STALL and DROP, or a function from the
    request's body to one of those. A `late` server refuses connections until `start`.
    """

    def __init__(self, tls=None, *, late=False):
        super().__init__(('127.0.0.1', 0), _Handler, bind_and_activate=False)
        self.server_bind()
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f'{"https" if tls else "http"}://127.0.0.1:{self.server_port}'
        self.root = '/v1'
        self.listings = [listing('served')]
        self.replies = [answer('Hello')]
        self.routes = {}  # Replies by path, for a server's own routes.
        self.seen = []
        self.stalls = SimpleQueue()
        self.hung_up = threading.Event()
        self._thread = threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True)
        if not late:
            self.start()

    def start(self):
        self.server_activate()
        self._thread.start()

    def __exit__(self, *exception):
        if self._thread.is_alive():
            self.shutdown()
        self.server_close()

    @property
    def asked(self):
        """The body of the last request."""
        return self.seen[-1].body


class _Handler(BaseHTTPRequestHandler):
    protocol_version = 'HTTP/1.1'
    timeout = PATIENCE

    def do_GET(self):
        self._respond('models', None, self.server.listings)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
        self._respond('chat/completions', body, self.server.replies)

    def log_message(self, *arguments):
        pass

    def _respond(self, route, body, script):
        self.close_connection = True
        self.server.seen.append(Seen(self.path, self.headers['Authorization'], body))
        if self.path.partition('?')[0] == f'{self.server.root}/{route}':
            reply = script.pop(0) if len(script) > 1 else script[0]
        else:
            reply = self.server.routes.get(self.path, Whole(404, {'detail': 'Not Found'}))
        reply = reply(body) if callable(reply) else reply
        with suppress(OSError):
            if isinstance(reply, Whole):
                self._send_whole(reply)
            elif reply == STALL:
                self._stall()
            else:
                self._send_stream(reply)

    def _send_whole(self, reply):
        is_text = isinstance(reply.body, str)
        data = (reply.body if is_text else json.dumps(reply.body)).encode()
        kind = 'text/html' if is_text else 'application/json'
        self._begin(reply.status, kind, ('Content-Length', len(data)), *reply.headers)
        self.wfile.write(data)

    def _send_stream(self, parts):
        self._begin(200, 'text/event-stream', ('Transfer-Encoding', 'chunked'))
        for part in parts:
            if part == STALL:
                self._stall()
                return
            if part == DROP:
                self.wfile.write(b'40\r\ndata: {"choi')
                return
            data = part if isinstance(part, bytes) else f'data: {json.dumps(part)}\n\n'.encode()
            self.wfile.write(b'%x\r\n%s\r\n' % (len(data), data))
        self.wfile.write(b'0\r\n\r\n')

    def _begin(self, status, kind, *headers):
        self.send_response(status)
        for name, value in (('Content-Type', kind), *headers):
            self.send_header(name, value)
        self.end_headers()

    def _stall(self):
        self.server.stalls.put(True)
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.hung_up.set()
