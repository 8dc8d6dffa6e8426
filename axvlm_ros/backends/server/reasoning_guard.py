"""Keeps a model's reasoning out of its answer, even where nothing marks its start.

Some chat templates end in `<think>`, so a reply looks like an answer until `</think>` comes, or
for ever if max_tokens comes first. Only the rendered template can prove that a model answers
directly: one direct answer says nothing of the next.
"""

import logging
import threading
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from time import monotonic
from typing import Any

from axvlm_ros.backends.server import reasoning_signs as signs
from axvlm_ros.backends.server.chat_client import ChatClient
from axvlm_ros.backends.server.chat_completion import ChatCompletion
from axvlm_ros.backends.server.markers import opens_reasoning
from axvlm_ros.backends.server.prompt_check import PromptCheck
from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import BadRequestError, CanceledError, NoAnswerError, VlmError, spelled

logger = logging.getLogger(__name__)

ROOM_TO_FINISH = 1024
"""The max_tokens with which a long decision that was cut off is asked again."""
SILENCE = 2.0
"""The seconds without an event after which a long decision is taken as it stands."""

_SHORT_EXPLANATION = 32  # A decision is long this many characters beyond its longest choice.


class ReasoningGuard:
    def __init__(self, client: ChatClient) -> None:
        self._client = client
        self._prompt_check = PromptCheck(client)
        self._needs_template = True
        self._template_opens: bool | None = None  # None where the server does not show it.
        self._saw_bare_closer = False

    def is_settled(self, completion: ChatCompletion) -> bool:
        """Whether no closing marker is to be expected, so that the reply need not be read on."""
        is_direct = self._template_opens is False and not self._saw_bare_closer
        return is_direct or completion.has_reasoning

    def complete(
        self, request: Request, body: dict[str, Any], cancel: Cancel
    ) -> Generator[ChatCompletion, None, None]:
        """The completion, whenever its text may be streamed; at last, whole."""
        transport = self._client.transport
        try:
            with transport.with_timeout(cancel) as stop:
                yield from self._ask(request, body, stop, monotonic() + transport.timeout)
        except VlmError as error:
            self._needs_template |= error.transient  # The server may come back with another model.
            raise

    def _ask(
        self, request: Request, body: dict[str, Any], cancel: Cancel, deadline: float
    ) -> Generator[ChatCompletion, None, None]:
        client = self._client
        prompt = self._prompt_check.run(body, cancel, render=self._needs_template)
        if prompt or self._needs_template:
            self._template_opens = opens_reasoning(prompt) if prompt else None
        self._needs_template = False
        completion = ChatCompletion(
            expects_reasoning=self._starts_in_reasoning(), under_schema=bool(request.json_schema)
        )
        yield from self._read(request, body, completion, cancel, deadline)

        text, limit = completion.text, client.token_limit(body)
        is_cut = completion.finish_reason in ('length', 'context')
        if text and completion.is_in_reasoning:
            raise self._no_answer(True, is_cut, limit)
        if text and not is_cut and client.dialect.turns_reasoning_off:
            # An answer with no marker shows that the switch works.
            self._saw_bare_closer &= completion.has_reasoning or completion.under_schema
        if text and not (is_cut and self._may_be_reasoning(request, completion)):
            yield completion
        elif text and request.options and not completion.expects_reasoning:
            roomy = body | {'max_tokens': ROOM_TO_FINISH}
            if client.token_limit(roomy) <= limit:
                raise self._no_answer(True, is_cut, limit)
            yield from self._ask(request, roomy, cancel, deadline)
        else:
            has_reasoned = bool(text) or completion.has_reasoning
            if not (has_reasoned and is_cut) or client.dialect.turns_reasoning_off:
                raise self._no_answer(has_reasoned, is_cut, limit)
            logger.warning('The model spent all its tokens on reasoning: asking it not to reason')
            client.dialect = replace(client.dialect, turns_reasoning_off=True)
            self._needs_template = True  # The switch changes it.
            yield from self._ask(request, body, cancel, deadline)

    def _read(
        self,
        request: Request,
        body: dict[str, Any],
        completion: ChatCompletion,
        cancel: Cancel,
        deadline: float,
    ) -> Generator[ChatCompletion, None, None]:
        """A long decision is left unfinished once it is settled, or the server falls silent."""
        stop = Cancel()
        silence = threading.Timer(SILENCE, stop.set)
        steps = self._client.complete(body, completion, stop, deadline)
        with cancel.interrupting(stop.set), closing(steps):
            try:
                for _ in steps:
                    silence.cancel()
                    self._saw_bare_closer |= completion.had_bare_closer and not self._template_opens
                    if self._holds(completion):
                        continue
                    yield completion
                    if _is_long_decision(request, completion) and not completion.finish_reason:
                        if self.is_settled(completion):
                            return
                        silence = threading.Timer(SILENCE, stop.set)
                        silence.start()
            except CanceledError:
                cancel.check()
            finally:
                silence.cancel()

    def _starts_in_reasoning(self) -> bool:
        is_named = signs.is_named_for_reasoning(self._client.server.model)
        opens = is_named if self._template_opens is None else self._template_opens
        return opens or self._saw_bare_closer

    def _holds(self, completion: ChatCompletion) -> bool:
        if completion.refusal or completion.is_in_reasoning:
            return True
        if self.is_settled(completion) or completion.is_json:
            return False
        return completion.expects_reasoning or signs.may_open_like_reasoning(completion.text)

    def _may_be_reasoning(self, request: Request, completion: ChatCompletion) -> bool:
        """Of a reply that was cut off."""
        return not (self.is_settled(completion) or completion.is_json) and (
            completion.expects_reasoning
            or signs.opens_like_reasoning(completion.text)
            or _is_long_decision(request, completion)
        )

    def _no_answer(self, has_reasoned: bool, is_cut: bool, max_tokens: int) -> VlmError:
        switch = f'turn reasoning off on the server or with {spelled("server_extra_body")}'
        if has_reasoned and is_cut:
            return BadRequestError(
                f'The model spent its {max_tokens} tokens on reasoning. '
                f'Raise {spelled("max_tokens")}, or {switch}.'
            )
        model = f'The model at {self._client.transport.address}'
        if has_reasoned:
            return NoAnswerError.because(
                f"{model} gave only reasoning, or ended inside it. Check the server's reasoning "
                f'parser, or {switch}.'
            )
        remedy = f'Raise {spelled("max_tokens")}' if is_cut else 'Reword the question'
        return NoAnswerError.because(
            f"{model} gave an empty answer. {remedy}, or see the server's log."
        )


def _is_long_decision(request: Request, completion: ChatCompletion) -> bool:
    longest = max(map(len, request.options), default=0)
    return bool(longest) and len(completion.text) > longest + _SHORT_EXPLANATION
