"""A chat completion, accumulated from its streamed events."""

import math
from dataclasses import dataclass, field
from typing import Any

from axvlm_ros.engine import Usage

_THINK_START, _THINK_END = '<think>', '</think>'


@dataclass(frozen=True)
class GeneratedToken:
    """One generated token, and its `top_logprobs` as (token, probability) pairs."""

    token: bytes
    top_probs: tuple[tuple[bytes, float], ...]


@dataclass
class ChatCompletion:
    usage: Usage = field(default_factory=Usage)
    text: str = ''
    """The answer so far, without the model's reasoning or white space at either end."""
    tokens: list[GeneratedToken] = field(default_factory=list)
    """The tokens of `text`; empty from a server that gives no logprobs."""
    finish_reason: str = ''
    """As the server gave it."""
    has_reasoning: bool = False
    has_usage: bool = False
    """Whether the server has sent token counts. Until then, each event counts as one token."""
    _content: str = ''

    def add_event(self, event: Any) -> str:
        """Add an event, and return the text that it completes.

        An event of another shape raises AttributeError, LookupError, TypeError or ValueError.
        """
        previous_len = len(self.text)
        for choice in (event.get('choices') or [])[:1]:
            self._add_choice(choice)
        if counts := event.get('usage'):
            self._add_usage(counts)
        return self.text[previous_len:]

    def _add_choice(self, choice: Any) -> None:
        delta = choice.get('delta') or choice.get('message') or {}
        content = delta.get('content') or ''
        reasoning = delta.get('reasoning_content') or delta.get('reasoning')
        self._content += content.encode(errors='replace').decode()  # JSON allows lone surrogates.
        self.has_reasoning |= bool(reasoning) or self._content.lstrip().startswith(_THINK_START)
        self.text = _without_reasoning(self._content)
        self.usage.generated_tokens += bool(content or reasoning)
        self.finish_reason = str(choice.get('finish_reason') or self.finish_reason)
        if self.has_reasoning and not self.text:
            self.tokens.clear()
        else:
            self.tokens += map(
                _generated_token, (choice.get('logprobs') or {}).get('content') or ()
            )

    def _add_usage(self, counts: Any) -> None:
        details = counts.get('prompt_tokens_details') or {}
        self.usage.prompt_tokens = _count(counts.get('prompt_tokens'))
        self.usage.reused_tokens = _count(details.get('cached_tokens'))
        if generated := _count(counts.get('completion_tokens')):
            self.usage.generated_tokens, self.has_usage = generated, True


def _without_reasoning(content: str) -> str:
    text = content.strip()
    if _THINK_START.startswith(content.lstrip()):
        return ''
    return text.partition(_THINK_END)[2].strip() if text.startswith(_THINK_START) else text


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
