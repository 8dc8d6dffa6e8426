"""A deterministic stand-in for a model: an OpenAI-style server that answers from the pixels.

It sees one thing: whether the top left quarter of the last picture is red, green or blue.

| Asked            | It answers                                          |
|------------------|-----------------------------------------------------|
| yes or no        | yes if that colour is red, with probability 0.9     |
| a choice         | the colour, with probability 0.9                    |
| ENDLESS_QUESTION | one word, and no more until the client hangs up     |
| anything else    | "It is red. That is all.", a word a token           |
"""

import json
import math
import re
import threading
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

import numpy as np
from PIL import Image

COLOURS = ('red', 'green', 'blue')
CONFIDENCE = 0.9
ENDLESS_QUESTION = 'Never stop.'


def colour_of(picture):
    height, width = picture.shape[:2]
    return COLOURS[picture[: height // 2, : width // 2].mean(axis=(0, 1)).argmax()]


def description_of(colour):
    return f'It is {colour}. That is all.'


@dataclass(frozen=True)
class ChatRequest:
    pictures: list
    texts: list
    """The questions and answers of the conversation, oldest first."""


class ColourServer(ThreadingHTTPServer):
    """Serves on loopback for the length of a `with` block, and keeps its `requests`."""

    def __init__(self):
        super().__init__(('127.0.0.1', 0), _Handler)
        self.url = f'http://127.0.0.1:{self.server_port}'
        self.requests = []
        self.hung_up = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self._begin('application/json')
        self.wfile.write(json.dumps({'data': [{'id': 'colours'}]}).encode())

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers['Content-Length'])))
        request = _parse(body['messages'])
        self.server.requests.append(request)
        with suppress(ConnectionError):
            self._begin('text/event-stream')
            self._answer(request.texts[-1], colour_of(request.pictures[-1]), body['max_tokens'])

    def log_message(self, *arguments):
        pass

    def _answer(self, question, colour, max_tokens):
        if question == ENDLESS_QUESTION:
            with suppress(ConnectionError):
                self._send('Well')
                self.rfile.read(1)
            self.server.hung_up.set()
            return
        if question.endswith('Answer yes or no.'):
            self._decide('yes' if colour == 'red' else 'no', ('yes', 'no'))
        elif question.endswith('Answer with one of the options.'):
            self._decide(colour, COLOURS)
        else:
            words = re.findall(r' ?\S+', description_of(colour))
            for word in words[:max_tokens]:
                self._send(word)
            self._send('', finish_reason='length' if len(words) > max_tokens else 'stop')
        self.wfile.write(b'data: [DONE]\n\n')

    def _decide(self, choice, choices):
        other = (1 - CONFIDENCE) / (len(choices) - 1)
        top = {
            each: {'token': each, 'logprob': math.log(CONFIDENCE if each == choice else other)}
            for each in choices
        }
        logprobs = {'content': [top[choice] | {'top_logprobs': list(top.values())}]}
        self._send(choice, logprobs=logprobs, finish_reason='stop')

    def _send(self, content, **fields):
        event = {'choices': [{'index': 0, 'delta': {'content': content}, **fields}]}
        self.wfile.write(f'data: {json.dumps(event)}\n\n'.encode())

    def _begin(self, content_type):
        self.send_response(200)
        self.send_header('Content-Type', content_type)
        self.end_headers()


def _parse(messages):
    """The first message has the pictures, and then its text."""
    *images, first = messages[0]['content']
    files = [BytesIO(b64decode(each['image_url']['url'].partition(',')[2])) for each in images]
    pictures = [np.asarray(Image.open(file)) for file in files]
    return ChatRequest(pictures, [first['text'], *(each['content'] for each in messages[1:])])
