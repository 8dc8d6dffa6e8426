"""Two experiments at load, on what the vendor's sources leave open."""

import logging
from collections.abc import Iterator

import numpy as np

from axvlm_ros.backends.axera.feeds import Convention, layer_feed
from axvlm_ros.backends.axera.files import Array
from axvlm_ros.backends.axera.geometry import Geometry, Pass
from axvlm_ros.backends.axera.stack import HostStack, Stack
from axvlm_ros.engine import Cancel, Chunk, Floats

logger = logging.getLogger(__name__)

_ROWS = 3


def settle_convention(
    layer: HostStack, geometry: Geometry, embeddings: Array, cancel: Cancel
) -> tuple[Convention, str]:
    """The decode mask under which one layer repeats what its prefill gave, and the evidence."""
    if not geometry.prefill:
        return Convention.APPENDED, 'assumed, as there is no prefill to compare with'
    chunk, last = _sample(embeddings, _ROWS), _ROWS - 1
    prefill, decode = geometry.prefill[0], geometry.decode_group(last)

    def last_row(convention: Convention, *steps: Pass) -> Floats:
        layer.clear()  # The wrong mask must not find the row's key already in the cache.
        for step in steps:
            layer.run(step, layer_feed(chunk, step, convention), cancel)
        return np.array(layer.hidden[0, step.rows - 1], dtype=np.float32)

    expected = last_row(Convention.APPENDED, Pass(prefill, 0, _ROWS))
    # The residual dominates the output, so errors are set against what the layer adds.
    added = max(float(np.linalg.norm(expected - chunk.embeddings[last])), 1e-12)
    errors = {}
    for convention in Convention:
        decoded = last_row(convention, Pass(prefill, 0, last), Pass(decode, last, 1))
        errors[convention] = float(np.linalg.norm(decoded - expected)) / added
    best, other = sorted(errors, key=errors.__getitem__)
    evidence = f'error {errors[best]:.1%}, against {errors[other]:.1%}'
    if errors[best] < errors[other] / 2:
        return best, evidence
    logger.warning(
        'Neither decode mask clearly repeats prefill (%s); using the usual one. If answers are '
        'poor, report the output of `axvlm doctor --model`.',
        evidence,
    )
    return Convention.APPENDED, f'assumed: {evidence}'


def fingerprint(
    stack: Stack, geometry: Geometry, convention: Convention, embeddings: Array, cancel: Cancel
) -> Floats:
    """The logits of each kind of pass, from an empty cache. Two sound stacks give the same."""
    chunk, logits = _sample(embeddings, 3 * _ROWS), []
    for step in _tour(geometry):
        stack.run(step, layer_feed(chunk, step, convention), cancel)
        logits.append(stack.logits(step.rows - 1))
    stack.clear()
    return np.array(logits)


def _tour(geometry: Geometry) -> Iterator[Pass]:
    opening = list(geometry.plan(0, _ROWS, insist_on_prefill=True))
    yield from opening
    # In every decode group, and then once more to read the row that the last of them stored.
    yield from (Pass(group, _ROWS, 1) for group in geometry.decode)
    yield Pass(geometry.decode[0], _ROWS + 1, 1)
    yield from geometry.plan(_ROWS + 2, 2 * _ROWS + 1, insist_on_prefill=True)
    # The first prefill group's dummy is now the start of a used cache, which it should ignore.
    yield opening[0]


def _sample(embeddings: Array, rows: int) -> Chunk:
    ids = np.linspace(0, len(embeddings), rows + 2, dtype=np.intp)[1:-1]
    return Chunk(0, embeddings[ids].astype(np.float32), np.arange(rows)[None], outputs=())
