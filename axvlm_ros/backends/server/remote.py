"""The `Vlm` that asks a server."""

from collections.abc import Callable, Generator, Sequence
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
        self._is_streaming = True
        self._closed = False

    def answer(
        self,
        request: Request,
        cancel: Cancel | None = None,
        on_piece: Callable[[str], object] | None = None,
    ) -> Answer:
        self._is_streaming = on_piece is not None  # Pieces that nobody takes can be taken back.
        try:
            return super().answer(request, cancel, on_piece)
        finally:
            self._is_streaming = True

    def generate(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        pieces: list[str] = []
        text, given, final = '', 0, None
        with closing(self._complete(request, {}, cancel)) as completions:
            for completion in completions:
                if completion.pieces is not pieces:
                    if text and self._is_streaming:
                        raise ModelError(
                            'What the model wrote was its reasoning, not an answer. Ask again: '
                            'from now on, its text is held back until its reasoning ends.'
                        )
                    pieces, text, given, final = completion.pieces, '', 0, None
                while given < len(pieces) and not final:
                    longer = text + pieces[given]
                    final = finished_description(longer) if request.wants_description else None
                    if piece := (final or longer)[len(text) :]:
                        yield piece
                        self._check_open()
                    text, given = final or longer, given + 1
                if final and self._guard.is_settled(completion):
                    break
        reason = 'stop' if final else completion.finish_reason
        return Answer(
            question=request.question, text=text, finish_reason=reason, usage=completion.usage
        )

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
        *_, completion = self._complete(greedy, urls, cancel)
        completion.finish_reason = completion.finish_reason or 'length'  # It was left unfinished.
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
