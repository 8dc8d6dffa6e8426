"""A simulated image sensor and small changes of scene, for the tests and benchmarks of reuse."""

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

NOISES = ('white', 'grey', 'shot', 'demosaiced')
EQUALLY_BRIGHT = (((255, 0, 0), (76,) * 3), ((0, 0, 255), (29,) * 3), ((255, 0, 0), (0, 130, 0)))
"""Inks and panels that differ in nothing but colour."""


def resized(picture, size=(1280, 720)):
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))


def noisy(picture, rng, sigma, kind='white'):
    """`sigma` is each channel's standard deviation; for shot noise, that at mid-grey."""
    height, width = picture.shape[:2]
    if kind == 'demosaiced':  # Each sample is shared with its neighbours.
        wide = rng.standard_normal((height + 1, width + 1, 3), np.float32)
        noise = (wide[1:, 1:] + wide[1:, :-1] + wide[:-1, 1:] + wide[:-1, :-1]) / 2
    else:
        noise = rng.standard_normal((height, width, 1 if kind == 'grey' else 3), np.float32)
    if kind == 'shot':
        noise *= np.sqrt(picture / np.float32(128))
    return (picture + sigma * noise + 0.5).clip(0, 255).astype(np.uint8)


def jpeg_file(picture, quality):
    file = io.BytesIO()
    Image.fromarray(picture).save(file, 'JPEG', quality=quality)
    return file.getvalue()


def compressed(frame, quality):
    """A `quality` of 0 is a raw camera."""
    return np.asarray(Image.open(io.BytesIO(jpeg_file(frame, quality)))) if quality else frame


def captured(picture, rng, sigma, quality=0, kind='white'):
    return compressed(noisy(picture, rng, sigma, kind), quality)


def with_digit(picture, digit, x, y, contrast=255, size=16):
    """In a font of `size` pixels, whose digits are 12 high at 16: thinner than most displays'.

    The ink is lighter or darker than the background by `contrast`, as far as there is room.
    """
    behind = picture[y : y + size, x : x + size].mean()
    ink = int(np.clip(behind + (contrast if behind < 128 else -contrast), 0, 255))
    image = Image.fromarray(picture)
    ImageDraw.Draw(image).text((x, y), str(digit), (ink,) * 3, ImageFont.load_default(size))
    return np.asarray(image)


def with_coloured_digit(picture, digit, x, y, colours):
    """On a panel; `colours` are the ink's and the panel's."""
    ink, panel = colours
    image = Image.fromarray(with_square(picture, x - 8, y - 8, 32, panel))
    ImageDraw.Draw(image).text((x, y), str(digit), ink, ImageFont.load_default(16))
    return np.asarray(image)


def with_square(picture, x, y, side, colour):
    changed = picture.copy()
    changed[y : y + side, x : x + side] = colour
    return changed


def with_tint(picture, x, y, side, shift):
    """A square that differs by `shift` levels, away from the nearer end of the range if grey."""
    behind = picture[y : y + side, x : x + side].astype(int)
    shift = -shift if np.ndim(shift) == 0 and behind.mean() > 128 else shift
    return with_square(picture, x, y, side, (behind + shift).clip(0, 255))


def shifted(picture, pixels):
    """Moved sideways, also by a fraction of a pixel."""
    whole, part = int(pixels), pixels % 1
    wide = np.pad(picture, ((0, 0), (whole + 1, 0), (0, 0)), 'edge')
    width = picture.shape[1]
    return (part * wide[:, :width] + (1 - part) * wide[:, 1 : width + 1] + 0.5).astype(np.uint8)


def brightened(picture, levels):
    return (picture.astype(np.int16) + levels).clip(0, 255).astype(np.uint8)


def dimmed(picture, contrast, black=0):
    """With that share of its contrast, above a level of `black`."""
    return (black + contrast * picture + 0.5).astype(np.uint8)
