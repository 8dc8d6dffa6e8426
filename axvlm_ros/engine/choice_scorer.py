"""Scoring choices from logits.

A choice's score is the probability that the model's answer starts with it, summed over its
spellings. Where one choice is a prefix of another ("red", "red box"), the answers that continue
towards the longer do not count for the shorter.
"""

from collections.abc import Sequence

import numpy as np

from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.tokenizer import Tokenizer
from axvlm_ros.errors import BadRequestError

TokenIds = tuple[int, ...]


def spellings(choice: str) -> list[str]:
    """How an answer may start with `choice`: capitalised or not, after a space or not."""
    word = choice.strip()
    cases = dict.fromkeys((word, word[0].upper() + word[1:], word[0].lower() + word[1:]))
    return [space + case for case in cases for space in (' ', '')]


class ChoiceScorer:
    """Collects the next-token logprobs that one decision needs, and scores its choices."""

    def __init__(self, tokenizer: Tokenizer, choices: Sequence[str]) -> None:
        self._spellings = [
            {tuple(tokenizer.continuation(text)) for text in spellings(choice)} - {()}
            for choice in choices
        ]
        for choice, found in zip(choices, self._spellings, strict=True):
            if not found:
                raise BadRequestError(f'The model cannot spell the choice {choice!r}; reword it.')
        self._logprobs: dict[TokenIds, dict[int, float]] = {}
        for ids in set().union(*self._spellings):
            for length, token in enumerate(ids):
                self._logprobs.setdefault(ids[:length], {})[token] = 0.0

    @property
    def prefixes(self) -> list[TokenIds]:
        """The answer prefixes whose logits `record` needs, each before its extensions."""
        return sorted(self._logprobs)

    def record(self, prefix: TokenIds, logits: Floats) -> None:
        highest = float(logits.max())
        log_total = highest + np.log(np.exp(logits - highest).sum(dtype=np.float64))
        for token in self._logprobs[prefix]:
            self._logprobs[prefix][token] = float(logits[token] - log_total)

    def probabilities(self) -> list[float]:
        scores = np.array(
            [np.logaddexp.reduce([self._score(ids) for ids in sorted(s)]) for s in self._spellings]
        )
        return [float(p) for p in np.exp(scores - np.logaddexp.reduce(scores))]

    def _score(self, ids: TokenIds) -> float:
        logprob = sum(self._logprobs[ids[:length]][token] for length, token in enumerate(ids))
        continuing = sum(np.exp(log_p) for log_p in self._logprobs.get(ids, {}).values())
        return float(logprob + np.log(max(1 - continuing, 1e-12)))
