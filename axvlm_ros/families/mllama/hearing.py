"""Clips to rows of the prompt, through the `audio_encoder.onnx` that a model folder may hold."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, Floats, Source
from axvlm_ros.errors import ModelError
from axvlm_ros.families.mllama.filterbank import as_clip, filterbank

ENCODER_FILE = 'audio_encoder.onnx'

_FEATURES, _MASK = 'input_features', 'attention_mask'


class Hearing:
    """Only the encoder knows how many rows a clip takes, so it runs while the prompt is made."""

    def __init__(self, session: Session, width: int) -> None:
        if session.inputs.keys() - {_MASK} != {_FEATURES}:
            raise ModelError(
                f'{ENCODER_FILE} takes {", ".join(session.inputs)}. Export it with the input '
                f'{_FEATURES} [1, rows, 160], and {_MASK} [1, rows] if it needs one.'
            )
        self._session = session
        self._width = width
        self._last: dict[bytes, Floats] = {}

    def __call__(self, audio: Sequence[Floats]) -> list[tuple[Source, int]]:
        """Each clip's source, and its count of rows. Those of the last call are not run again."""
        known, self._last, heard = self._last, {}, []
        for clip in map(as_clip, audio):
            source = Source.of(clip, partial(self._encode, clip))
            vectors = known[source.key] if source.key in known else source.encode(Cancel())
            self._last[source.key] = vectors
            heard.append((_encoded(source.key, vectors), len(vectors)))
        return heard

    def _encode(self, clip: Floats, cancel: Cancel) -> Floats:
        features, real = filterbank(clip)
        feeds: dict[str, Tensor] = {_FEATURES: features[None], _MASK: real[None].astype(np.int64)}
        vectors = self._session.run({name: feeds[name] for name in self._session.inputs}, cancel)[0]
        if vectors.shape[::2] != (1, self._width) or vectors.ndim != 3 or not vectors.size:
            raise ModelError(
                f'{ENCODER_FILE} gave the shape {list(vectors.shape)}, but the model takes '
                f'[1, tokens, {self._width}]. Export it with its projection to that width.'
            )
        return vectors.squeeze(0)


def _encoded(key: bytes, vectors: Floats) -> Source:
    return Source(key, lambda cancel: vectors)
