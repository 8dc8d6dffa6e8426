"""Sampling the next token: greedy, or with temperature, top-k and top-p."""

import numpy as np

from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.request import Sampling


class Sampler:
    """Samples one answer. The repetition penalty counts the answer's tokens, not the prompt's."""

    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._random = np.random.default_rng(sampling.seed)
        self._generated: set[int] = set()

    def sample(self, logits: Floats) -> int:
        """A token for logits [vocab_size], in which a forbidden token is minus infinity."""
        logits = self._penalise(logits)
        token = self._draw(logits) if self._sampling.temperature else int(logits.argmax())
        self._generated.add(token)
        return token

    def _penalise(self, logits: Floats) -> Floats:
        penalty = self._sampling.repetition_penalty
        if penalty == 1:
            return logits
        logits, seen = logits.copy(), list(self._generated)
        logits[seen] *= np.where(logits[seen] > 0, 1 / penalty, penalty)
        return logits

    def _draw(self, logits: Floats) -> int:
        ranked = np.argsort(-logits)[: self._sampling.top_k or None]
        scores = logits[ranked].astype(np.float64)
        cumulative = np.cumsum(np.exp((scores - scores[0]) / self._sampling.temperature))
        nucleus = cumulative[
            : np.searchsorted(cumulative, self._sampling.top_p * cumulative[-1]) + 1
        ]
        return int(ranked[np.searchsorted(nucleus, self._random.random() * nucleus[-1])])
