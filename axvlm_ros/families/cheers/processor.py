"""Cheers' placeholders and pixels, for pictures to understand and for pictures to generate."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from axvlm_ros.engine import Tokenizer
from axvlm_ros.frames import Rgb

APPENDED_MARKERS = ('<image>', '<image_gen>', '<im_start>', '<im_end>', '<no_mean>')
"""The tokenizer's files lack them, so they take its next free ids, in this order."""

IMAGE = -200
"""Stands for all the vectors of a picture to understand."""
IMAGE_GEN = -300
"""Stands for all the vectors of a picture that the model is to generate."""


def encode(
    tokenizer: Tokenizer, parts: Iterable[str | int], *, start_picture: bool = False
) -> list[int]:
    """The ids of texts and markers, with `IMAGE` for `<image>` and `IMAGE_GEN` for `<image_gen>`.

    `start_picture` appends the marker after which the model would generate a picture.
    """
    stand_ins = {tokenizer.marker('<image>'): IMAGE, tokenizer.marker('<image_gen>'): IMAGE_GEN}
    ids = [stand_ins.get(token, token) for token in tokenizer.join(parts)]
    return [*ids, tokenizer.marker('<im_start>')] if start_picture else ids


def flow_times(ids: Sequence[int], random: np.random.Generator) -> list[float]:
    """How far each placeholder's picture is on the way from noise (0) to clean (1)."""
    placeholders = (token for token in ids if token in (IMAGE, IMAGE_GEN))
    return [1.0 if token == IMAGE else random.random() for token in placeholders]


def view(picture: Rgb, side: int, placeholder: int = IMAGE) -> Rgb:
    """A square: for `IMAGE` the whole picture on black, for `IMAGE_GEN` its centre."""
    height, width = picture.shape[:2]
    scale = side / (max if placeholder == IMAGE else min)(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    left, top = (int((side - length) / 2) for length in size)
    canvas = Image.new('RGB', (side, side))
    canvas.paste(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC), (left, top))
    return np.asarray(canvas)
