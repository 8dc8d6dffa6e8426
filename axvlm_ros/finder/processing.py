"""Pictures and sentences, prepared as SigLIP 2 was trained."""

from pathlib import Path

import numpy as np
from PIL import Image

from axvlm_ros.backends.model_files import check_file
from axvlm_ros.engine import Ints, JsonTokenizer
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Rgb


def resize(picture: Rgb, side: int) -> Rgb:
    """Stretched to a square."""
    return np.asarray(Image.fromarray(picture).resize((side, side), Image.Resampling.BILINEAR))


class SiglipTokenizer:
    def __init__(self, path: Path, length: int = 64) -> None:
        self._tokenizer = JsonTokenizer(check_file(path))
        self._end, self._padding = map(self._tokenizer.marker, ('<eos>', '<pad>'))
        self._length = length

    def encode(self, sentence: str) -> Ints:
        """In lower case, with no start token, and padded: the model takes no attention mask."""
        ids = [*self._tokenizer.encode(sentence.lower()), self._end]
        if len(ids) > self._length:
            raise BadRequestError(
                f'{sentence!r} has {len(ids)} tokens, and the finder reads {self._length}. '
                'Name the thing in fewer words.'
            )
        return np.array(ids + [self._padding] * (self._length - len(ids)), np.int64)
