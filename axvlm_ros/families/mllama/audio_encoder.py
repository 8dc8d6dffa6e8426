"""Embed audio clips with the `audio_encoder.onnx` that a model folder may hold."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from axvlm_ros.backends.onnx.checkpoint import Tensor
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, Floats, Source
from axvlm_ros.errors import ModelError
from axvlm_ros.families.mllama.audio import as_clip, extract_features

AUDIO_ENCODER_FILE = 'audio_encoder.onnx'

_FEATURES, _MASK = 'input_features', 'attention_mask'


class AudioEncoder:
    """Only the encoder knows a clip's number of tokens, so it runs while the prompt is built."""

    def __init__(self, session: Session, hidden_size: int) -> None:
        if session.inputs.keys() - {_MASK} != {_FEATURES}:
            raise ModelError(
                f'{session.path} takes {", ".join(session.inputs)}. Export it with the input '
                f'{_FEATURES} [1, steps, 160], and {_MASK} [1, steps] if it needs one.'
            )
        self._session = session
        self._hidden_size = hidden_size
        self._cache: dict[bytes, Floats] = {}

    def __call__(self, audio: Sequence[Floats]) -> list[tuple[Source, int]]:
        """Each clip's source and number of tokens. The last call's clips are not encoded again."""
        previous, self._cache, encoded = self._cache, {}, []
        for clip in map(as_clip, audio):
            source = Source.of(clip, partial(self._encode, clip))
            embeddings = previous[source.key] if source.key in previous else source.encode(Cancel())
            self._cache[source.key] = embeddings
            encoded.append((_precomputed(source.key, embeddings), len(embeddings)))
        return encoded

    def _encode(self, clip: Floats, cancel: Cancel) -> Floats:
        features, mask = extract_features(clip)
        inputs: dict[str, Tensor] = {_FEATURES: features[None], _MASK: mask[None].astype(np.int64)}
        inputs = {name: inputs[name] for name in self._session.inputs}
        output = self._session.run(inputs, cancel)[0]
        if output.shape[::2] != (1, self._hidden_size) or output.ndim != 3 or not output.size:
            raise ModelError(
                f'{self._session.path} gave the shape {list(output.shape)}, but the model '
                f'takes [1, tokens, {self._hidden_size}]. Export it with a projection to that size.'
            )
        return output.squeeze(0)


def _precomputed(key: bytes, embeddings: Floats) -> Source:
    return Source(key, lambda cancel: embeddings)
