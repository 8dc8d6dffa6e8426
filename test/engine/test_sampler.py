from collections import Counter

import numpy as np
import pytest
import torch
import transformers

from axvlm_ros.engine import Sampling
from axvlm_ros.engine.sampler import Sampler

LOGITS = np.array([1.0, -0.5, 2.0, -np.inf, 0.3, 1.6, -2.0], dtype=np.float32)


def draws(count, **sampling):
    sampler = Sampler(Sampling(**sampling))
    return [sampler.sample(LOGITS) for _ in range(count)]


def test_with_no_temperature_the_likeliest_token_wins():
    assert draws(5, top_k=3, seed=1) == [2] * 5


@pytest.mark.parametrize(('temperature', 'top_k', 'top_p'), [(1, 0, 1), (0.5, 3, 1), (2, 5, 0.7)])
def test_draws_follow_the_distribution_of_transformers(temperature, top_k, top_p):
    scores = torch.tensor(LOGITS)[None] / temperature
    scores = transformers.TopKLogitsWarper(top_k or len(LOGITS))(None, scores)
    expected = transformers.TopPLogitsWarper(top_p)(None, scores).softmax(-1)[0].numpy()
    counts = Counter(draws(4000, temperature=temperature, top_k=top_k, top_p=top_p, seed=0))
    assert set(counts) == set(np.flatnonzero(expected))
    assert [counts[token] / 4000 for token in range(7)] == pytest.approx(expected, abs=0.025)


def test_a_seed_repeats_the_draws():
    assert draws(30, temperature=1, seed=7) == draws(30, temperature=1, seed=7)
    assert draws(30, temperature=1, seed=7) != draws(30, temperature=1, seed=8)


def test_the_repetition_penalty_is_that_of_transformers():
    penalise, expected = transformers.RepetitionPenaltyLogitsProcessor(9.0), [2]
    for _ in range(6):
        expected.append(
            int(penalise(torch.tensor([expected]), torch.tensor(LOGITS)[None]).argmax())
        )
    assert draws(7, repetition_penalty=9.0) == expected
    assert len(set(expected)) > 3
