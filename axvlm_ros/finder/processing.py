"""Pictures and sentences, prepared as SigLIP 2 was trained."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from axvlm_ros.backends.model_files import damaged
from axvlm_ros.backends.tokenizer_file import TokenizerFile, read_sentencepiece
from axvlm_ros.engine import Floats, Ints
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Rgb


def resize(picture: Rgb, side: int) -> Rgb:
    """Stretched to a square."""
    return np.asarray(Image.fromarray(picture).resize((side, side), Image.Resampling.BILINEAR))


def normalised(vectors: Floats) -> Floats:
    """With unit length along the last axis."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-12), np.float32)


class SiglipTokenizer:
    """From a tokenizer.json, or from the tokenizer.model beside it, where there is one.

    The two give the same ids, but the JSON takes 3 s and 600 MB to load, against 0.1 s and 40 MB.
    """

    def __init__(self, path: Path, length: int = 64) -> None:
        self._length = length
        self._encode: Callable[[str], list[int]]
        if path.with_suffix('.model').exists():
            pieces = read_sentencepiece(path.with_suffix('.model'))
            self._encode, self._end, self._padding = pieces.encode, pieces.eos_id(), pieces.pad_id()
            if min(self._end, self._padding) < 0:
                raise damaged(path.with_suffix('.model'), 'it lacks <eos> or <pad>')
        else:
            tokenizer = TokenizerFile(path)
            self._encode = tokenizer.encode
            self._end, self._padding = tokenizer.marker('<eos>'), tokenizer.marker('<pad>')

    def encode(self, sentence: str) -> Ints:
        """In lower case, with no start token, and padded: the model takes no attention mask."""
        ids = [*self._encode(sentence.lower()), self._end]
        if len(ids) > self._length:
            raise BadRequestError(
                f'As {sentence!r}, a name has {len(ids)} tokens, and the finder reads '
                f'{self._length}. Name the thing in fewer words.'
            )
        return np.array(ids + [self._padding] * (self._length - len(ids)), np.int64)
