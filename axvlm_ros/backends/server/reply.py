"""A chat completion, put together from its events."""

import math
from dataclasses import dataclass, field
from typing import Any

from axvlm_ros.engine import Usage

_THINK, _THOUGHT = '<think>', '</think>'


@dataclass(frozen=True)
class Step:
    """One generated token, and the probability of each of the likeliest at its place."""

    token: bytes
    likeliest: tuple[tuple[bytes, float], ...]


@dataclass
class Reply:
    usage: Usage = field(default_factory=Usage)
    text: str = ''
    """The answer so far, without the model's reasoning or white space at either end."""
    steps: list[Step] = field(default_factory=list)
    """Those of `text`; empty from a server that gives no logprobs."""
    finish_reason: str = ''
    """In the server's own words."""
    reasoned: bool = False
    counted: bool = False
    """Whether the server has counted the tokens. Until then, each event stands for one."""
    _content: str = ''

    def take(self, event: Any) -> str:
        """Add an event, and return the text that it completes.

        An event of another shape raises AttributeError, LookupError, TypeError or ValueError.
        """
        known = len(self.text)
        for choice in (event.get('choices') or [])[:1]:
            self._take_choice(choice)
        if counts := event.get('usage'):
            self._take_counts(counts)
        return self.text[known:]

    def _take_choice(self, choice: Any) -> None:
        delta = choice.get('delta') or choice.get('message') or {}
        content = delta.get('content') or ''
        reasoning = delta.get('reasoning_content') or delta.get('reasoning')
        self._content += content.encode(errors='replace').decode()  # JSON allows lone surrogates.
        self.reasoned |= bool(reasoning) or self._content.lstrip().startswith(_THINK)
        self.text = _without_reasoning(self._content)
        self.usage.generated_tokens += bool(content or reasoning)
        self.finish_reason = str(choice.get('finish_reason') or self.finish_reason)
        if self.reasoned and not self.text:
            self.steps.clear()
        else:
            self.steps += map(_step, (choice.get('logprobs') or {}).get('content') or ())

    def _take_counts(self, counts: Any) -> None:
        details = counts.get('prompt_tokens_details') or {}
        self.usage.prompt_tokens = _count(counts.get('prompt_tokens'))
        self.usage.reused_tokens = _count(details.get('cached_tokens'))
        if generated := _count(counts.get('completion_tokens')):
            self.usage.generated_tokens, self.counted = generated, True


def _without_reasoning(content: str) -> str:
    text = content.strip()
    if _THINK.startswith(content.lstrip()):
        return ''
    return text.partition(_THOUGHT)[2].strip() if text.startswith(_THINK) else text


def _count(value: Any) -> int:
    return int(min(max(value or 0, 0), 2**32 - 1))


def _step(entry: Any) -> Step:
    likeliest = entry.get('top_logprobs') or ()
    return Step(_spelling(entry), tuple((_spelling(e), _probability(e)) for e in likeliest))


def _spelling(entry: Any) -> bytes:
    """A token may end inside a character, which only its bytes can show."""
    return bytes(list(entry.get('bytes') or ())) or entry['token'].encode(errors='replace')


def _probability(entry: Any) -> float:
    logprob = entry['logprob']
    if logprob is None or math.isnan(logprob):  # JSON has no minus infinity.
        return 0.0
    return math.exp(min(logprob, 0))
