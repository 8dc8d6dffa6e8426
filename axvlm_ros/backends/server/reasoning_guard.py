"""Keeps a model's reasoning out of its answer, even where nothing marks its start.

Some chat templates end in `<think>`, so a reply looks like an answer until `</think>` comes, or
for ever if max_tokens comes first. Unmarked text is therefore held back until the model is known
to answer directly: from its template, from a reply that it ended itself, or from a probe, which
is a trivial question with room to reason.
"""

import json
import logging
import re
import threading
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from time import monotonic
from typing import Any

from axvlm_ros.backends.server.chat_client import ChatClient
from axvlm_ros.backends.server.chat_completion import ChatCompletion
from axvlm_ros.backends.server.chat_request import blank_url, chat_body
from axvlm_ros.backends.server.markers import opens_reasoning
from axvlm_ros.backends.server.prompt_check import PromptCheck
from axvlm_ros.engine import Cancel, Request
from axvlm_ros.errors import BadRequestError, CanceledError, ModelError, VlmError, spelled

logger = logging.getLogger(__name__)

PROBE = Request('What is 1 + 1? Answer with the number alone.', max_tokens=512)
PROBE_AFTER = 1.0
"""The seconds for which text is held before a probe is sent beside it."""

# Only ever a reason for more doubt: reasoning may start in any way.
_DELIBERATION = re.compile(
    r"(ok(ay)?|alright|so|hmm+|wait|got it|first|well)[,.]|let me|let's|the user|thinking|thought"
    r'|(we|i) (need|have) to|(yes|no),? (wait|but|let)|好的|嗯|用户|首先',
    re.IGNORECASE,
)


class ReasoningGuard:
    def __init__(self, client: ChatClient) -> None:
        self._client = client
        self._prompt_check = PromptCheck(client)
        self._starts_in_reasoning: bool | None = None

    def complete(
        self, request: Request, body: dict[str, Any], cancel: Cancel
    ) -> Generator[ChatCompletion, None, None]:
        """The completion, whenever its text is known to be the answer; at last, whole."""
        client, completion = self._client, ChatCompletion()
        try:
            prompt = self._prompt_check.run(body, cancel, render=self._starts_in_reasoning is None)
            if prompt and self._starts_in_reasoning is None and not opens_reasoning(prompt):
                self._starts_in_reasoning = False
            yield from self._stream(request, body, completion, cancel)
        except VlmError as error:
            if error.transient:  # The server may come back with another model.
                self._starts_in_reasoning = None
            raise
        if completion.text and self._ends_as_answer(request, completion, cancel):
            yield completion
            return
        has_reasoned = bool(completion.text) or completion.has_reasoning
        is_cut = completion.finish_reason != 'stop'
        if not (has_reasoned and is_cut) or client.dialect.turns_reasoning_off:
            raise self._no_answer(has_reasoned, is_cut, client.token_limit(body))
        logger.warning('The model spent all its tokens on reasoning: asking it not to reason')
        client.dialect = replace(client.dialect, turns_reasoning_off=True)
        self._starts_in_reasoning = None  # The switch changes the template.
        yield from self.complete(request, body, cancel)

    def _stream(
        self, request: Request, body: dict[str, Any], completion: ChatCompletion, cancel: Cancel
    ) -> Generator[ChatCompletion, None, None]:
        stop_probe, first_text = Cancel(), None
        probe = threading.Thread(target=self._try_probe, args=(request, stop_probe), daemon=True)
        poll = self._starts_in_reasoning is None
        try:
            with closing(self._client.complete(body, completion, cancel, poll)) as steps:
                for _ in steps:
                    if completion.restarts:
                        self._starts_in_reasoning = True
                    if completion.refusal:
                        continue
                    if self._is_answer(request, completion):
                        yield completion
                    elif completion.text and self._starts_in_reasoning is None and not probe.ident:
                        first_text = first_text or monotonic()
                        if monotonic() - first_text >= PROBE_AFTER:
                            probe.start()
        finally:
            stop_probe.set()

    def _is_answer(self, request: Request, completion: ChatCompletion) -> bool:
        # The model behind a URL may have been changed, and a decision is not streamed anyway.
        is_suspect = request.options and _DELIBERATION.match(completion.text)
        return (
            (self._starts_in_reasoning is False and not is_suspect)
            or completion.has_reasoning  # Then what is left is not.
            or (bool(request.json_schema) and completion.text.startswith(('{', '[')))
        )

    def _ends_as_answer(self, request: Request, completion: ChatCompletion, cancel: Cancel) -> bool:
        text, is_cut = completion.text, completion.finish_reason != 'stop'
        # A schema's grammar overrules the template, so such a reply teaches nothing.
        if self._is_answer(request, completion) or (request.json_schema and _is_json(text)):
            return True
        if self._starts_in_reasoning and is_cut:
            return False
        is_suspect = bool(self._starts_in_reasoning or _DELIBERATION.match(text))
        if not is_cut and not is_suspect:
            self._starts_in_reasoning = False
            return True
        if (is_direct := self._probe(request, cancel)) is not None:
            return is_direct
        if request.options:
            return not is_suspect and text.casefold() in map(str.casefold, request.options)
        return not is_suspect

    def _try_probe(self, request: Request, cancel: Cancel) -> None:
        with suppress(VlmError):
            self._probe(request, cancel)

    def _probe(self, request: Request, cancel: Cancel) -> bool | None:
        """Whether the model answers directly; None if the server does not let that be seen."""
        body = chat_body(PROBE, [blank_url()] if request.pictures else [], self._client.server)
        reply = ChatCompletion()
        try:
            with closing(self._client.complete(body, reply, cancel)) as steps:
                for _ in steps:
                    if reply.has_reasoning:
                        break
        except VlmError as error:
            if error.transient or isinstance(error, CanceledError):
                raise
            return None
        if reply.has_reasoning or reply.finish_reason == 'stop':
            self._starts_in_reasoning = bool(reply.restarts)
            return not reply.restarts
        return False if reply.usage.generated_tokens >= PROBE.max_tokens else None

    def _no_answer(self, has_reasoned: bool, is_cut: bool, max_tokens: int) -> VlmError:
        switch = f'turn reasoning off on the server or with {spelled("server_extra_body")}'
        if has_reasoned and is_cut:
            return BadRequestError(
                f'The model spent its {max_tokens} tokens on reasoning. '
                f'Raise {spelled("max_tokens")}, or {switch}.'
            )
        model = f'The model at {self._client.transport.address}'
        if has_reasoned:
            return ModelError(
                f"{model} gave only reasoning and no answer. Check the server's reasoning parser, "
                f'or {switch}.'
            )
        remedy = f'Raise {spelled("max_tokens")}' if is_cut else 'Reword the question'
        return ModelError(f"{model} gave an empty answer. {remedy}, or see the server's log.")


def _is_json(text: str) -> bool:
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return True
