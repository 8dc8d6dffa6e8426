"""Drafts for speculative decoding, by n-gram lookup in earlier answers and in the prompt.

A robot asks the same question about nearly the same scene, so its last answers predict the next.
The longer a match, the likelier its continuation; how likely is learned from the answers too.
"""

from collections import deque
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from axvlm_ros.engine.arrays import Ints
from axvlm_ros.engine.cache_entry import CacheEntry

MAX_ANSWERS = 32
MAX_SEARCHED_TOKENS = 1024
"""Of each earlier answer, and of the prompt."""
MAX_DRAFT_TOKENS = 32

# An earlier answer's start counts as a match of this many tokens, by what its prompt shared.
_OTHER_QUESTION, _SAME_QUESTION, _SAME_PROMPT = 1, 3, 1 << 20
_MATCH_LENGTHS = (1, 2, 3, 5, 8, _SAME_PROMPT)
"""The shortest match of each class."""
_PRIOR_RATES = (0.3, 0.5, 0.65, 0.75, 0.8, 0.98)
"""Each class's acceptance rate, before any is measured."""
_FORCED_RATE = 0.85
"""Not 1, as the model may split the text into other tokens than the tokenizer does."""
_LEARNING_RATE = 0.02
_MIN_PROBABILITY = 0.02
_END = -1


class Draft(NamedTuple):
    tokens: Sequence[int] = ()
    probabilities: Sequence[float] = ()
    """Of each token being accepted, which needs all those before it to be."""

    @classmethod
    def forced(cls, tokens: Sequence[int]) -> 'Draft':
        """For text that a grammar forces."""
        tokens = tokens[:MAX_DRAFT_TOKENS]
        return cls(tokens, [_FORCED_RATE**count for count in range(1, len(tokens) + 1)])

    def first(self, count: int) -> 'Draft':
        return Draft(self.tokens[:count], self.probabilities[:count])

    def worth_checking(self, cost: Callable[[int], float]) -> Sequence[int]:
        """The prefix with the best expected saving, as each accepted token saves a decode pass.

        `cost(n)` is the time of a pass with n drafted tokens, in decode passes.
        """
        savings = accumulate(self.probabilities, initial=0.0)
        gains = [saving - cost(count) for count, saving in enumerate(savings)]
        return self.tokens[: int(np.argmax(gains))]


class _Answer(NamedTuple):
    question: int
    """A hash of the prompt's text."""
    prompt: int
    """A hash of its text and pictures."""
    tokens: list[int]


class Drafter:
    """Remembers a model's latest answers, and how often matches of each length came true."""

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._answers: deque[_Answer] = deque(maxlen=MAX_ANSWERS)
        self._rates = list(_PRIOR_RATES)

    def start(self, entries: Sequence[CacheEntry]) -> 'Lookup':
        """For the answer to the prompt `entries`."""
        text = [entry.token for entry in entries if not entry.vector]
        question = hash(tuple(text))
        prompt = hash((question, *{s.key: None for entry in entries for s in entry.sources}))
        corpus, starts = [*text[-MAX_SEARCHED_TOKENS:], _END], {}
        for earlier in self._answers:
            shared = _SAME_QUESTION if earlier.question == question else _OTHER_QUESTION
            starts[len(corpus)] = _SAME_PROMPT if earlier.prompt == prompt else shared
            corpus += [*earlier.tokens[:MAX_SEARCHED_TOKENS], _END]
        matches = np.zeros(len(corpus), np.int64)
        matches[list(starts)] = list(starts.values())
        self._answers.append(answer := _Answer(question, prompt, []))
        return Lookup(np.array(corpus), matches, answer.tokens, self._rates)


class Lookup:
    """Follows one answer through a corpus of earlier text.

    `matches[i]` is how many of the answer's last tokens equal those before `corpus[i]`.
    """

    def __init__(self, corpus: Ints, matches: Ints, answer: list[int], rates: list[float]) -> None:
        self._corpus = corpus
        self._matches = matches
        self._answer = answer
        self._rates = rates

    def draft(self) -> Draft:
        tokens: list[int] = []
        probabilities: list[float] = []
        matches, probability = self._matches, 1.0
        while len(tokens) < MAX_DRAFT_TOKENS and (guess := self._guess(matches)):
            token, match_class = guess
            probability *= self._rates[match_class]
            if probability < _MIN_PROBABILITY:
                break
            tokens.append(token)
            probabilities.append(probability)
            matches = self._extended(matches, token)
        return Draft(tokens, probabilities)

    def advance(self, token: int) -> None:
        """Take the model's next token. The guess is scored whether or not it was drafted."""
        if guess := self._guess(self._matches):
            guessed, match_class = guess
            error = (guessed == token) - self._rates[match_class]
            self._rates[match_class] += _LEARNING_RATE * error
        self._answer.append(token)
        self._matches = self._extended(self._matches, token)

    def _guess(self, matches: Ints) -> tuple[int, int] | None:
        """The token after the latest of the longest matches, and the class of its length."""
        index = len(matches) - 1 - int(matches[::-1].argmax())
        if not matches[index] or self._corpus[index] == _END:
            return None
        match_class = int(np.searchsorted(_MATCH_LENGTHS, matches[index], 'right')) - 1
        return int(self._corpus[index]), match_class

    def _extended(self, matches: Ints, token: int) -> Ints:
        return np.roll(np.where(self._corpus == token, matches + 1, 0), 1)
