"""The `Vlm` that asks a server."""

import logging
import math
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from time import perf_counter
from typing import Any

from axvlm_ros.backends.server.address import Address
from axvlm_ros.backends.server.chat import chat_body, data_url
from axvlm_ros.backends.server.refusal import RefusalError
from axvlm_ros.backends.server.reply import Reply
from axvlm_ros.backends.server.served import AXLLM, LLAMA_CPP, find_served
from axvlm_ros.backends.server.tally import decision
from axvlm_ros.backends.server.transport import BrokenStreamError, Transport
from axvlm_ros.engine import Answer, Cancel, Options, Request, Sampling, Vlm
from axvlm_ros.errors import BadRequestError, ModelError, NotReadyError

logger = logging.getLogger(__name__)

TOP_LOGPROBS = 20
"""The most that the API allows."""

_SLACK = 32  # Characters that a decision may run beyond its longest choice before it is cut off.
_STOPS = ('stop', 'eos', 'eos_token', 'stop_sequence')


class RemoteVlm(Vlm):
    def __init__(self, url: str, options: Options, cancel: Cancel) -> None:
        timeout = options.server_timeout
        if not 0 < timeout < math.inf:
            raise BadRequestError(f'server_timeout is {timeout}; it must be above 0.')
        transport = Transport(Address.parse(url), timeout)
        served = find_served(transport, options, cancel)
        self.facts = {
            'backend': 'server',
            'url': str(transport.address),
            'server_model': transport.address.quoted(served.name),
        }
        self._transport = transport
        self._served = served
        self._takes_logprobs = True
        # Early builds of axllm never say why a stream ended.
        self._gives_reasons = served.software != AXLLM
        self._forgetting = False
        self._closed = False

    def generate(self, request: Request, cancel: Cancel) -> Generator[str, None, Answer]:
        reply = Reply()
        try:
            yield from self._complete(self._body(request, reply, {}), reply, cancel)
        except RefusalError as refusal:
            raise refusal.explained() from None
        return Answer(
            question=request.question,
            text=reply.text,
            finish_reason=reply.finish_reason,
            usage=reply.usage,
        )

    def decide(self, requests: Sequence[Request], cancel: Cancel) -> list[Answer]:
        urls: dict[int, str] = {}
        try:
            return [self._decide(request, urls, cancel) for request in requests]
        except RefusalError as refusal:
            raise refusal.explained() from None

    def forget(self) -> None:
        self._forgetting = self._served.software == LLAMA_CPP  # No other lets a client say so.

    def close(self) -> None:
        self._closed = True

    def _decide(self, request: Request, urls: dict[int, str], cancel: Cancel) -> Answer:
        longest = max(len(choice.encode()) for choice in request.options)
        greedy = replace(request, sampling=Sampling(), max_tokens=max(request.max_tokens, longest))
        reply = Reply()
        body = self._body(greedy, reply, urls)
        if self._takes_logprobs:
            body |= {'logprobs': True, 'top_logprobs': TOP_LOGPROBS}
        try:
            with closing(self._complete(body, reply, cancel)) as pieces:
                for _ in pieces:
                    if len(reply.text) > longest + _SLACK:
                        reply.finish_reason = 'length'
                        break
        except RefusalError as refusal:
            if not (self._takes_logprobs and refusal.mentions('logprob')):
                raise
            logger.warning('The server refuses logprobs (%s): no probabilities', refusal.words)
            self._takes_logprobs = False
            return self._decide(request, urls, cancel)
        return decision(request, reply)

    def _body(self, request: Request, reply: Reply, urls: dict[int, str]) -> dict[str, Any]:
        """`urls` keeps each encoded picture, by its `id`, for the requests that share it."""
        self._check_open()
        if request.locate or len(request.audio):
            wish = 'locate' if request.locate else 'audio'
            raise BadRequestError(
                f'A model on a server takes no {wish}. Ask without it, '
                'or use a model that does: see docs/models.md.'
            )
        began = perf_counter()
        urls |= {id(each): data_url(each) for each in request.pictures if id(each) not in urls}
        reply.usage.encode_time = perf_counter() - began
        body = chat_body(request, [urls[id(each)] for each in request.pictures], self._served)
        return body | {'cache_prompt': False} if self._forgetting else body

    def _complete(
        self, body: dict[str, Any], reply: Reply, cancel: Cancel
    ) -> Generator[str, None, None]:
        """Fill `reply`, and yield its text as it comes."""
        usage, began = reply.usage, perf_counter()
        try:
            with closing(self._transport.events('chat/completions', body, cancel)) as events:
                for event in events:
                    if usage.generated_tokens:
                        usage.decode_time += perf_counter() - began
                    else:
                        usage.prefill_time += perf_counter() - began
                    self._forgetting = False
                    if piece := self._take(reply, event):
                        yield piece
                        self._check_open()
                    began = perf_counter()
        except BrokenStreamError:
            if not reply.finish_reason:  # After that, only the token counts are lost.
                raise
        reply.finish_reason = self._finish_reason(reply, body['max_tokens'])

    def _take(self, reply: Reply, event: Any) -> str:
        try:
            return reply.take(event)
        except (AttributeError, LookupError, TypeError, ValueError):
            address = self._transport.address
            raise ModelError(
                f'The server at {address} sent something other than a chat completion '
                f'({address.quoted(event)}). Check that its API is OpenAI-compatible.'
            ) from None

    def _finish_reason(self, reply: Reply, max_tokens: int) -> str:
        """The server's reason in our words; an answer that it gave up on is an error."""
        reason, spent = reply.finish_reason, reply.usage.generated_tokens >= max_tokens
        self._gives_reasons |= bool(reason)
        if not self._gives_reasons and reply.text:
            return 'length' if spent else 'stop'
        if reason in _STOPS:
            return 'stop'
        address = self._transport.address
        if reason != 'length':
            raise ModelError(
                f'The server at {address} ended its stream before the answer was whole '
                f"(finish_reason: {address.quoted(reason) or 'none'}). See the server's log."
            )
        if reply.reasoned and not reply.text:
            raise BadRequestError(
                f'The model spent its {max_tokens} tokens on reasoning. '
                'Raise max_tokens, or turn reasoning off on the server.'
            )
        return 'context' if reply.counted and not spent else 'length'

    def _check_open(self) -> None:
        if self._closed:
            raise NotReadyError('The model is closed. Load it again.')
