"""What a camera gives the speed benchmarks: 640x480 views of real photos, with sensor noise."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

SIZE = (640, 480)
NOISE = 4
"""The standard deviation, in levels of 255."""
PAN_FRAMES, PAN_STEP = 5, 0.04
"""A pan's length, and the share of the photo's width that it moves by in each frame."""
DRIVING, STANDING = 3, 2
"""A patrol takes so many frames of new views, and then so many more of the last one."""


class PatrolFrame(NamedTuple):
    pixels: np.ndarray
    is_standing: bool


def photos(folder: Path | None = None) -> list[Image.Image]:
    """Those of a folder in the order of their names, or else scikit-image's."""
    if folder:
        return [Image.open(path).convert('RGB') for path in sorted(folder.glob('*.jpg'))]
    from skimage import data

    return [
        Image.fromarray(photo)
        for photo in (data.astronaut(), data.coffee(), data.chelsea(), data.rocket())
    ]


def whole(photo: Image.Image) -> np.ndarray:
    return np.array(photo.resize(SIZE))


def pan(photo: Image.Image) -> Iterator[np.ndarray]:
    width, height = photo.size
    travel = PAN_STEP * (PAN_FRAMES - 1)
    for left in np.linspace(0, travel, PAN_FRAMES):
        box = (left * width, 0, min(left + 1 - travel, 1) * width, height)
        yield np.array(photo.resize(SIZE, box=box))


def noisy(view: np.ndarray, random: np.random.Generator) -> np.ndarray:
    return (view + random.normal(0, NOISE, view.shape)).round().clip(0, 255).astype(np.uint8)


def patrol(folder: Path | None, stops: int) -> list[PatrolFrame]:
    """Along a folder's frames; with none, along pans over scikit-image's photos."""
    if folder:
        views = list(map(whole, photos(folder)))
    else:
        views = [view for photo in photos() for view in pan(photo)]
    if len(views) < stops * DRIVING:
        sys.exit(f'{stops} stops need {stops * DRIVING} .jpg frames; there are {len(views)}.')
    random, frames = np.random.default_rng(0), []
    for number, view in enumerate(views[: stops * DRIVING], 1):
        repeats = 0 if number % DRIVING else STANDING
        frames += [PatrolFrame(noisy(view, random), n > 0) for n in range(1 + repeats)]
    return frames
