"""A chat completion, accumulated from its streamed events."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from axvlm_ros.backends.server.markers import AnswerText
from axvlm_ros.engine import Usage

_REASONING_FIELDS = ('reasoning_content', 'reasoning', 'reasoning_details', 'thinking')
_SPECIAL_TOKEN = re.compile(rb'<[^<>\s]{1,40}>')  # Logprobs list those that the content omits.
_ENOUGH_BYTES = 32  # Servers skip the logprobs of some tokens, such as a part of a character.


@dataclass(frozen=True)
class GeneratedToken:
    """One generated token, and its `top_logprobs` as (token, probability) pairs."""

    token: bytes
    top_probs: tuple[tuple[bytes, float], ...]


@dataclass
class ChatCompletion(AnswerText):
    usage: Usage = field(default_factory=Usage)
    refusal: str = ''
    finish_reason: str = ''
    """As the server gave it, until the client has read the whole reply."""
    has_usage: bool = False
    """Whether the server has sent token counts. Until then, each event counts as one token."""
    tokens: list[GeneratedToken] = field(default_factory=list)
    """Empty from a server that gives no logprobs."""

    def add_event(self, event: Any) -> None:
        """An event of another shape raises AttributeError, LookupError, TypeError or ValueError."""
        for choice in (event.get('choices') or [])[:1]:
            self._add_choice(choice)
        if counts := event.get('usage'):
            self._add_usage(counts)

    def answer_tokens(self) -> list[GeneratedToken]:
        """The tokens that spell `text`, if any do: logprobs may be those of the reasoning too."""
        text, tokens = _visible(self.text.encode()), self.tokens

        def spelled_from(start: int) -> bytes:
            return _visible(b''.join(each.token for each in tokens[start:]))

        def agrees(start: int) -> bool:
            return spelled_from(start)[:_ENOUGH_BYTES] == text[:_ENOUGH_BYTES]

        if not self.has_reasoning and (agrees(0) or text.startswith(spelled_from(0))):
            return tokens
        # From the end, as the reasoning may hold a draft of the answer.
        starts = range(len(tokens))[::-1][: len(self.text.encode()) + _ENOUGH_BYTES]
        return next((tokens[start:] for start in starts if agrees(start)), [])

    def _add_choice(self, choice: Any) -> None:
        delta = choice.get('delta') or choice.get('message') or {}
        content = delta.get('content') or ''
        is_reasoning = any(map(delta.get, _REASONING_FIELDS))
        self.has_reasoning |= is_reasoning
        self.add_content(content.encode(errors='replace').decode())  # JSON allows lone surrogates.
        self.refusal += delta.get('refusal') or ''
        self.usage.generated_tokens += bool(content or is_reasoning)
        self.finish_reason = str(choice.get('finish_reason') or self.finish_reason)
        if self.has_reasoning and not self.text:
            self.tokens.clear()
        else:
            entries = (choice.get('logprobs') or {}).get('content') or ()
            self.tokens += map(_generated_token, entries)

    def _add_usage(self, counts: Any) -> None:
        details = counts.get('prompt_tokens_details') or {}
        self.usage.prompt_tokens = _count(counts.get('prompt_tokens'))
        self.usage.reused_tokens = _count(details.get('cached_tokens'))
        if generated := _count(counts.get('completion_tokens')):
            self.usage.generated_tokens, self.has_usage = generated, True
        hidden = (counts.get('completion_tokens_details') or {}).get('reasoning_tokens')
        self.has_reasoning |= bool(hidden) and not self.text


def _visible(text: bytes) -> bytes:
    return _SPECIAL_TOKEN.sub(b'', text).strip()


def _count(value: Any) -> int:
    return int(min(max(value or 0, 0), 2**32 - 1))


def _generated_token(entry: Any) -> GeneratedToken:
    top_probs = entry.get('top_logprobs') or ()
    return GeneratedToken(
        _token_bytes(entry), tuple((_token_bytes(e), _probability(e)) for e in top_probs)
    )


def _token_bytes(entry: Any) -> bytes:
    """A token may end inside a character, which only its bytes can show."""
    return bytes(list(entry.get('bytes') or ())) or entry['token'].encode(errors='replace')


def _probability(entry: Any) -> float:
    logprob = entry['logprob']
    if logprob is None or math.isnan(logprob):  # JSON has no minus infinity.
        return 0.0
    return math.exp(min(logprob, 0))
