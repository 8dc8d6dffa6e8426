"""Scoring choices from logits.

A choice weighs as much as the model's probability of starting its answer with it, summed over its
spellings. Where it is itself the start of another choice ("red", "red box"), the answers that go
on towards the other do not count.
"""

from collections.abc import Sequence

import numpy as np

from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.tokenizer import Tokenizer
from axvlm_ros.errors import BadRequestError

Ids = tuple[int, ...]


def spellings(choice: str) -> list[str]:
    """The ways that an answer may start with `choice`: either case, spaced or not."""
    word = choice.strip()
    cases = dict.fromkeys((word, word[0].upper() + word[1:], word[0].lower() + word[1:]))
    return [space + case for case in cases for space in (' ', '')]


class Ballot:
    """Collects the next-token probabilities that one decision needs."""

    def __init__(self, tokenizer: Tokenizer, choices: Sequence[str]) -> None:
        self._spellings = [
            {tuple(tokenizer.continuation(text)) for text in spellings(choice)} - {()}
            for choice in choices
        ]
        for choice, found in zip(choices, self._spellings, strict=True):
            if not found:
                raise BadRequestError(f'The model cannot spell the choice {choice!r}; reword it.')
        self._next: dict[Ids, dict[int, float]] = {}
        for ids in set().union(*self._spellings):
            for length, token in enumerate(ids):
                self._next.setdefault(ids[:length], {})[token] = 0.0

    @property
    def stems(self) -> list[Ids]:
        """The beginnings of answers whose logits `record` needs, each before its extensions."""
        return sorted(self._next)

    def record(self, stem: Ids, logits: Floats) -> None:
        log_total = np.logaddexp.reduce(logits.astype(np.float64))
        for token in self._next[stem]:
            self._next[stem][token] = float(logits[token] - log_total)

    def probabilities(self) -> list[float]:
        scores = np.array(
            [np.logaddexp.reduce([self._score(ids) for ids in sorted(s)]) for s in self._spellings]
        )
        return [float(p) for p in np.exp(scores - np.logaddexp.reduce(scores))]

    def _score(self, ids: Ids) -> float:
        spelt = sum(self._next[ids[:length]][token] for length, token in enumerate(ids))
        goes_on = sum(np.exp(log_p) for log_p in self._next.get(ids, {}).values())
        return float(spelt + np.log(max(1 - goes_on, 1e-12)))
