"""Picking the next token."""

import numpy as np

from axvlm_ros.engine.arrays import Floats
from axvlm_ros.engine.request import Sampling


class Sampler:
    """Picks the tokens of one answer. The penalty counts the answer alone, not the question."""

    def __init__(self, sampling: Sampling) -> None:
        self._sampling = sampling
        self._random = np.random.default_rng(sampling.seed)
        self._picked: set[int] = set()

    def pick(self, logits: Floats) -> int:
        """A token for logits [vocabulary], in which a forbidden token is minus infinity."""
        logits = self._penalise(logits)
        token = self._draw(logits) if self._sampling.temperature else int(logits.argmax())
        self._picked.add(token)
        return token

    def _penalise(self, logits: Floats) -> Floats:
        penalty = self._sampling.repetition_penalty
        if penalty == 1:
            return logits
        logits, seen = logits.copy(), list(self._picked)
        logits[seen] *= np.where(logits[seen] > 0, 1 / penalty, penalty)
        return logits

    def _draw(self, logits: Floats) -> int:
        ranked = np.argsort(-logits)[: self._sampling.top_k or None]
        scores = logits[ranked].astype(np.float64)
        mass = np.cumsum(np.exp((scores - scores[0]) / self._sampling.temperature))
        kept = mass[: np.searchsorted(mass, self._sampling.top_p * mass[-1]) + 1]
        return int(ranked[np.searchsorted(kept, self._random.random() * kept[-1])])
