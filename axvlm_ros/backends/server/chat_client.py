"""One chat completion from a server, through its refusals and its busy moments."""

import logging
from collections.abc import Generator
from contextlib import closing
from time import monotonic, perf_counter
from typing import Any

from axvlm_ros.backends.server import retry
from axvlm_ros.backends.server.api_error import ApiError
from axvlm_ros.backends.server.chat_completion import ChatCompletion
from axvlm_ros.backends.server.dialect import Dialect
from axvlm_ros.backends.server.server_info import AXLLM, ServerInfo
from axvlm_ros.backends.server.transport import BrokenStreamError, Transport
from axvlm_ros.engine import Cancel
from axvlm_ros.engine.extra_body import merge_patch
from axvlm_ros.errors import ModelError, NoAnswerError

logger = logging.getLogger(__name__)

_MAX_CHARACTERS = 2**20
_STOP_REASONS = ('stop', 'eos', 'eos_token', 'stop_sequence')


class ChatClient:
    def __init__(self, transport: Transport, server: ServerInfo, extra: dict[str, Any]) -> None:
        self.transport = transport
        self.server = server
        self.dialect = Dialect()
        self._extra = extra
        # Early builds of axllm never say why a stream ended.
        self._sends_finish_reason = server.software != AXLLM

    def as_sent(self, body: dict[str, Any]) -> dict[str, Any]:
        return merge_patch(self.dialect.apply(body), self._extra)

    def token_limit(self, body: dict[str, Any]) -> int:
        sent = self.as_sent(body)
        limit = sent.get('max_completion_tokens', sent.get('max_tokens'))
        return limit if isinstance(limit, int) else int(body['max_tokens'])

    def complete(
        self, body: dict[str, Any], completion: ChatCompletion, cancel: Cancel, deadline: float
    ) -> Generator[None, None, None]:
        """Fill `completion`. It yields after each event. No pause may reach past `deadline`."""
        usage, started = completion.usage, perf_counter()
        try:
            with closing(self._events(body, cancel, deadline)) as events:
                for event in events:
                    if usage.generated_tokens:
                        usage.decode_time += perf_counter() - started
                    else:
                        usage.prefill_time += perf_counter() - started
                    self._add_event(completion, event)
                    yield
                    started = perf_counter()
        except ApiError as error:
            raise error.to_public_error() from None
        except BrokenStreamError:
            if not completion.finish_reason:  # After that, only the token counts are lost.
                raise
        completion.finish_reason = self._finish_reason(completion, self.token_limit(body))
        if completion.finish_reason == 'stop':
            completion.flush()

    def _events(
        self, body: dict[str, Any], cancel: Cancel, deadline: float
    ) -> Generator[Any, None, None]:
        """A request is sent again only if its reply has not begun, so no text is repeated."""
        dialect, has_begun, backoff = self.dialect, False, iter(retry.BACKOFF)
        lessons: list[str] = []
        while True:
            own = dialect.apply(body)
            sent = merge_patch(own, self._extra)
            try:
                with closing(self.transport.events('chat/completions', sent, cancel)) as events:
                    for event in events:
                        while lessons:  # Only now is it clear that the error meant that field.
                            self.dialect = dialect
                            logger.warning('%s', lessons.pop(0))
                        has_begun = has_begun or _has_output(event)
                        yield event
                return
            except (ApiError, BrokenStreamError) as error:
                if has_begun:
                    raise
                ours = {name: own[name] for name in own.keys() - self._extra.keys()}
                if isinstance(error, ApiError) and (found := dialect.after(error, ours)):
                    dialect, change = found
                    lessons.append(f'The server refused a field ({error.message}): {change}')
                    continue
                seconds = _pause_after(error, next(backoff, None))
                if seconds is None or seconds > min(retry.MAX_PAUSE, deadline - monotonic()):
                    raise
            logger.info('The server is busy or broke off; asking again in %.1f s', seconds)
            retry.pause(seconds, cancel)

    def _add_event(self, completion: ChatCompletion, event: Any) -> None:
        address = self.transport.address
        try:
            completion.add_event(event)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise ModelError(
                f'The server at {address} sent something other than a chat completion '
                f'({address.sanitise(event)}). Check that its API is OpenAI-compatible.'
            ) from None
        if completion.content_length > _MAX_CHARACTERS:
            raise ModelError(
                f'The server at {address} sent more than {_MAX_CHARACTERS:,} characters. '
                'Check that it heeds max_tokens.'
            )

    def _finish_reason(self, completion: ChatCompletion, max_tokens: int) -> str:
        """Map the server's finish_reason to ours; a refused or aborted answer is an error."""
        reason, at_limit = completion.finish_reason, completion.usage.generated_tokens >= max_tokens
        address = self.transport.address
        if completion.refusal or reason in ('content_filter', 'refusal'):
            raise NoAnswerError.because(
                f'The model at {address} refused to answer '
                f'({address.sanitise(completion.refusal or reason)}). '
                'Reword the question, or use another model.'
            )
        self._sends_finish_reason |= bool(reason)
        if not self._sends_finish_reason and completion.usage.generated_tokens:
            return 'length' if at_limit else 'stop'
        if reason in _STOP_REASONS:
            return 'stop'
        if reason != 'length':
            raise ModelError(
                f'The server at {address} ended its stream before the answer was whole '
                f"(finish_reason: {address.sanitise(reason) or 'none'}). See the server's log."
            )
        return 'context' if completion.has_usage and not at_limit else 'length'


def _has_output(event: Any) -> bool:
    """A stream may open with an event that holds only the role."""
    match event:
        case {'choices': [{'delta': dict(delta)} as choice]} if not choice.get('finish_reason'):
            return any(value for name, value in delta.items() if name != 'role')
    return True


def _pause_after(error: ApiError | BrokenStreamError, backoff: float | None) -> float | None:
    """The seconds until the next try, or None if there is to be none."""
    if isinstance(error, BrokenStreamError):
        return backoff if error.transient else None
    if backoff is None or error.code not in retry.RETRIED_STATUSES:
        return None
    return error.retry_after if error.retry_after >= 0 else backoff
