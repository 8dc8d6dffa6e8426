"""The `Vlm` that asks a server."""

import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from time import perf_counter
from typing import Any

from axvlm_ros.backends.server.address import Address
from axvlm_ros.backends.server.api_error import ApiError
from axvlm_ros.backends.server.chat_completion import ChatCompletion
from axvlm_ros.backends.server.chat_request import chat_body, data_url
from axvlm_ros.backends.server.logprob_scorer import decision_answer
from axvlm_ros.backends.server.server_info import AXLLM, LLAMA_CPP, fetch_server_info
from axvlm_ros.backends.server.transport import BrokenStreamError, Transport
from axvlm_ros.engine import Answer, Cancel, Options, Request, Sampling, Vlm
from axvlm_ros.engine.description import finished_description
from axvlm_ros.errors import BadRequestError, ModelError, NotReadyError, spelled

logger = logging.getLogger(__name__)

TOP_LOGPROBS = 20
"""The most that the API allows."""

_MAX_EXTRA_CHARACTERS = 32  # A decision is cut off this far beyond its longest choice.
_STOP_REASONS = ('stop', 'eos', 'eos_token', 'stop_sequence')


class RemoteVlm(Vlm):
    def __init__(self, url: str, options: Options, cancel: Cancel) -> None:
        transport = Transport(Address.parse(url), options.server_timeout)
        server = fetch_server_info(transport, options, cancel)
        self.facts = {
            'backend': 'server',
            'url': str(transport.address),
            'server_model': transport.address.sanitise(server.model),
        }
        self._transport = transport
        self._server = server
        self._supports_logprobs = True
        # Early builds of axllm never say why a stream ended.
        self._sends_finish_reason = server.software != AXLLM
        self._skip_cache = False
        self._closed = False

    def generate(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        completion = ChatCompletion()
        body = self._body(request, completion, {})
        try:
            with closing(self._complete(body, completion, cancel)) as pieces:
                for piece in pieces:
                    if request.wants_description and (
                        final := finished_description(completion.text)
                    ):
                        if rest := final[len(completion.text) - len(piece) :]:
                            yield rest
                        completion.text, completion.finish_reason = final, 'stop'
                        break
                    yield piece
        except ApiError as error:
            raise error.to_public_error() from None
        return Answer(
            question=request.question,
            text=completion.text,
            finish_reason=completion.finish_reason,
            usage=completion.usage,
        )

    def decide(self, requests: Sequence[Request], cancel: Cancel) -> list[Answer]:
        urls: dict[int, str] = {}
        try:
            return [self._decide(request, urls, cancel) for request in requests]
        except ApiError as error:
            raise error.to_public_error() from None

    def forget(self) -> None:
        self._skip_cache = self._server.software == LLAMA_CPP  # No other has cache_prompt.

    def close(self) -> None:
        self._closed = True
        super().close()

    def _decide(self, request: Request, urls: dict[int, str], cancel: Cancel) -> Answer:
        longest = max(len(choice.encode()) for choice in request.options)
        greedy = replace(request, sampling=Sampling(), max_tokens=max(request.max_tokens, longest))
        completion = ChatCompletion()
        body = self._body(greedy, completion, urls)
        if self._supports_logprobs:
            body |= {'logprobs': True, 'top_logprobs': TOP_LOGPROBS}
        try:
            with closing(self._complete(body, completion, cancel)) as pieces:
                for _ in pieces:
                    if len(completion.text) > longest + _MAX_EXTRA_CHARACTERS:
                        completion.finish_reason = 'length'
                        break
        except ApiError as error:
            if not (self._supports_logprobs and error.mentions('logprob')):
                raise
            logger.warning('The server refuses logprobs (%s): no probabilities', error.message)
            self._supports_logprobs = False
            return self._decide(request, urls, cancel)
        return decision_answer(request, completion)

    def _body(
        self, request: Request, completion: ChatCompletion, urls: dict[int, str]
    ) -> dict[str, Any]:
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
        urls |= {id(each): data_url(each) for each in request.pictures if id(each) not in urls}
        completion.usage.encode_time = perf_counter() - started
        request = self._with_history_as_asked(request)
        body = chat_body(request, [urls[id(each)] for each in request.pictures], self._server)
        return body | {'cache_prompt': False} if self._skip_cache else body

    def _complete(
        self, body: dict[str, Any], completion: ChatCompletion, cancel: Cancel
    ) -> Generator[str, None, None]:
        """Fill `completion`, and yield its text as it comes."""
        usage, started = completion.usage, perf_counter()
        try:
            with closing(self._transport.events('chat/completions', body, cancel)) as events:
                for event in events:
                    if usage.generated_tokens:
                        usage.decode_time += perf_counter() - started
                    else:
                        usage.prefill_time += perf_counter() - started
                    self._skip_cache = False
                    if piece := self._add_event(completion, event):
                        yield piece
                        self._check_open()
                    started = perf_counter()
        except BrokenStreamError:
            if not completion.finish_reason:  # After that, only the token counts are lost.
                raise
        completion.finish_reason = self._finish_reason(completion, body['max_tokens'])

    def _add_event(self, completion: ChatCompletion, event: Any) -> str:
        try:
            return completion.add_event(event)
        except (AttributeError, LookupError, TypeError, ValueError):
            address = self._transport.address
            raise ModelError(
                f'The server at {address} sent something other than a chat completion '
                f'({address.sanitise(event)}). Check that its API is OpenAI-compatible.'
            ) from None

    def _finish_reason(self, completion: ChatCompletion, max_tokens: int) -> str:
        """Map the server's finish_reason to ours; an aborted answer is an error."""
        reason, at_limit = completion.finish_reason, completion.usage.generated_tokens >= max_tokens
        self._sends_finish_reason |= bool(reason)
        if not self._sends_finish_reason and completion.text:
            return 'length' if at_limit else 'stop'
        if reason in _STOP_REASONS:
            return 'stop'
        address = self._transport.address
        if reason != 'length':
            raise ModelError(
                f'The server at {address} ended its stream before the answer was whole '
                f"(finish_reason: {address.sanitise(reason) or 'none'}). See the server's log."
            )
        if completion.has_reasoning and not completion.text:
            raise BadRequestError(
                f'The model spent its {max_tokens} tokens on reasoning. '
                f'Raise {spelled("max_tokens")}, or turn reasoning off on the server.'
            )
        return 'context' if completion.has_usage and not at_limit else 'length'

    def _check_open(self) -> None:
        if self._closed:
            raise NotReadyError('The model is closed. Load it again.')
