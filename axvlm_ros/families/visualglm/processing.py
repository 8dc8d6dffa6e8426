"""VisualGLM's image preprocessing."""

from __future__ import annotations

import numpy as np
from PIL import Image

from axvlm_ros.frames import Rgb


def preprocess(picture: Rgb, image_size: int) -> Rgb:
    """The picture stretched to a square. The encoder's graph normalises it."""
    image = Image.fromarray(picture).resize((image_size, image_size), Image.Resampling.BICUBIC)
    return np.asarray(image)
