"""One frame as it is remembered: a small JPEG, and when, by what and from where it was taken."""

import io
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from axvlm_ros.engine import Header
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.pictures import open_image
from axvlm_ros.geometry.poses import Pose

_LONGEST_SIDE = 384  # The finder reads the JPEG again, so it must not be below the finder's input.
_QUALITY = 80


@dataclass(frozen=True)
class Snapshot:
    jpeg: bytes = field(repr=False)
    """Upright."""
    size: tuple[int, int]
    """Width and height as the camera published it, before rotation."""
    rotate: int = 0
    seen: float = 0.0
    """When the camera last showed this scene, in seconds on the node's clock."""
    camera: str = ''
    header: Header = field(default_factory=Header)
    viewpoint: Pose | None = None

    @classmethod
    def of(cls, picture: Rgb, rotate: int = 0, **fields: Any) -> 'Snapshot':
        """From a picture that `rotate` has set upright already."""
        image, file = Image.fromarray(picture), io.BytesIO()
        size = (image.height, image.width) if rotate % 180 else image.size
        image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
        image.save(file, 'JPEG', quality=_QUALITY, optimize=True)
        return cls(file.getvalue(), size, rotate, **fields)

    def picture(self) -> Rgb:
        with open_image(io.BytesIO(self.jpeg), 'A saved picture') as image:
            return np.array(image.convert('RGB'))
