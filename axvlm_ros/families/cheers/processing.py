"""Cheers' image preprocessing and placeholder ids, for understanding and for generation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from PIL import Image

from axvlm_ros.engine import Tokenizer
from axvlm_ros.frames import Rgb

APPENDED_MARKERS = ('<image>', '<image_gen>', '<im_start>', '<im_end>', '<no_mean>')
"""Special tokens that the tokenizer's files lack. They take its next free ids, in this order."""

IMAGE = -200
"""The placeholder id of an input picture."""
IMAGE_GEN = -300
"""The placeholder id of a picture that the model is to generate."""


def encode_prompt(
    tokenizer: Tokenizer, parts: Iterable[str | int], *, add_im_start: bool = False
) -> list[int]:
    """The token ids of `parts`, with `IMAGE` for `<image>` and `IMAGE_GEN` for `<image_gen>`.

    `add_im_start` appends the token after which the model would generate a picture.
    """
    placeholder_ids = {
        tokenizer.marker('<image>'): IMAGE,
        tokenizer.marker('<image_gen>'): IMAGE_GEN,
    }
    ids = [placeholder_ids.get(token, token) for token in tokenizer.join(parts)]
    return [*ids, tokenizer.marker('<im_start>')] if add_im_start else ids


def flow_timesteps(ids: Sequence[int], rng: np.random.Generator) -> list[float]:
    """Each placeholder's flow-matching timestep, from 0 (noise) to 1 (a clean picture)."""
    placeholders = (token for token in ids if token in (IMAGE, IMAGE_GEN))
    return [1.0 if token == IMAGE else rng.random() for token in placeholders]


def preprocess(picture: Rgb, image_size: int, placeholder: int = IMAGE) -> Rgb:
    """A square image: letterboxed on black for `IMAGE`, centre-cropped for `IMAGE_GEN`."""
    height, width = picture.shape[:2]
    scale = image_size / (max if placeholder == IMAGE else min)(width, height)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    left, top = (int((image_size - length) / 2) for length in size)
    canvas = Image.new('RGB', (image_size, image_size))
    canvas.paste(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC), (left, top))
    return np.asarray(canvas)
