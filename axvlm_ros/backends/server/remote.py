"""The `Vlm` that asks a server."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from time import perf_counter

from axvlm_ros.backends.server.address import Address
from axvlm_ros.backends.server.chat_client import ChatClient
from axvlm_ros.backends.server.chat_completion import ChatCompletion
from axvlm_ros.backends.server.chat_request import chat_body, data_url
from axvlm_ros.backends.server.logprob_scorer import decision_answer
from axvlm_ros.backends.server.reasoning_guard import ReasoningGuard
from axvlm_ros.backends.server.server_info import LLAMA_CPP, fetch_server_info
from axvlm_ros.backends.server.transport import Transport
from axvlm_ros.engine import Answer, Cancel, Options, Request, Sampling, Vlm
from axvlm_ros.engine.description import finished_description
from axvlm_ros.engine.extra_body import parse_extra_body
from axvlm_ros.errors import BadRequestError, ModelError, NotReadyError

_MAX_EXTRA_CHARACTERS = 32  # A decision is cut off this far beyond its longest choice.


class RemoteVlm(Vlm):
    def __init__(self, url: str, options: Options, cancel: Cancel) -> None:
        transport = Transport(Address.parse(url), options.server_timeout)
        server = fetch_server_info(transport, options, cancel)
        self.facts = {
            'backend': 'server',
            'url': str(transport.address),
            'server_model': transport.address.sanitise(server.model),
        }
        self._server = server
        extra = parse_extra_body(options.server_extra_body)
        self._guard = ReasoningGuard(ChatClient(transport, server, extra))
        self._max_side = options.server_max_side
        self._skip_cache = False
        self._closed = False

    def generate(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        text, given, restarts = '', 0, 0
        with closing(self._complete(request, {}, cancel)) as completions:
            for completion in completions:
                if text and completion.restarts != restarts:
                    raise ModelError(
                        'What the model wrote was its reasoning, not an answer. Ask again: '
                        'from now on, its text is held back until its reasoning ends.'
                    )
                restarts = completion.restarts
                for piece in completion.pieces[given:]:
                    final = request.wants_description and finished_description(text + piece)
                    if piece := final[len(text) :] if final else piece:
                        yield piece
                        self._check_open()
                    if final:
                        return _free_answer(request, final, 'stop', completion)
                    text, given = text + piece, given + 1
        return _free_answer(request, text, completion.finish_reason, completion)

    def decide(self, requests: Sequence[Request], cancel: Cancel) -> list[Answer]:
        urls: dict[int, str] = {}
        return [self._decide(request, urls, cancel) for request in requests]

    def forget(self) -> None:
        self._skip_cache = self._server.software == LLAMA_CPP  # No other has cache_prompt.

    def close(self) -> None:
        self._closed = True
        super().close()

    def _decide(self, request: Request, urls: dict[int, str], cancel: Cancel) -> Answer:
        longest = max(len(choice.encode()) for choice in request.options)
        greedy = replace(request, sampling=Sampling(), max_tokens=max(request.max_tokens, longest))
        with closing(self._complete(greedy, urls, cancel)) as completions:
            for completion in completions:
                is_long = len(completion.text) > longest + _MAX_EXTRA_CHARACTERS
                if is_long and not completion.finish_reason:
                    completion.finish_reason = 'length'
                    break
        return decision_answer(request, completion)

    def _complete(
        self, request: Request, urls: dict[int, str], cancel: Cancel
    ) -> Generator[ChatCompletion, None, None]:
        """`urls` caches each picture's data URL, by its `id`, for the requests that share it."""
        self._check_open()
        if request.locate:
            raise BadRequestError('A model on a server generates no boxes. Use find or answer.')
        if len(request.audio):
            raise BadRequestError(
                'A model on a server takes no audio. Ask without it, '
                'or use a model that does: see docs/models.md.'
            )
        started = perf_counter()
        for picture in request.pictures:
            if id(picture) not in urls:
                urls[id(picture)] = data_url(picture, self._max_side)
        encode_time = perf_counter() - started
        request = self._with_history_as_asked(request)
        body = chat_body(request, [urls[id(each)] for each in request.pictures], self._server)
        if request.options:
            body['logprobs'] = True
        if self._skip_cache:
            body['cache_prompt'] = False
        with closing(self._guard.complete(request, body, cancel)) as completions:
            for completion in completions:
                self._skip_cache = False
                completion.usage.encode_time = encode_time
                yield completion

    def _check_open(self) -> None:
        if self._closed:
            raise NotReadyError('The model is closed. Load it again.')


def _free_answer(request: Request, text: str, reason: str, completion: ChatCompletion) -> Answer:
    return Answer(
        question=request.question, text=text, finish_reason=reason, usage=completion.usage
    )
