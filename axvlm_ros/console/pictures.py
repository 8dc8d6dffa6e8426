"""The page sees only upright pictures, and boxes in fractions of them. The node wants pixels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from io import BytesIO

from PIL import Image

from axvlm_ros.dispatch import Scene
from axvlm_ros.engine import Roi
from axvlm_ros.frames.messages import size_of

MAX_SIDE = 1280
_QUALITY = 80

Box = Sequence[float]
"""x, y, width and height, from 0 to 1."""


@dataclass(frozen=True)
class Geometry:
    """A frame's size as the camera published it, and the rotation that sets it upright."""

    width: int
    height: int
    rotate: int

    @classmethod
    def of(cls, scene: Scene) -> 'Geometry':
        return cls(*size_of(scene.messages[-1]), scene.rotate)

    @property
    def upright_size(self) -> tuple[int, int]:
        return (self.height, self.width) if self.rotate % 180 else (self.width, self.height)

    def to_box(self, roi: Roi) -> Box | None:
        """Clipped to the frame, as the node clips it. None if nothing is left."""
        x, y = roi.x_offset / self.width, roi.y_offset / self.height
        width, height = min(roi.width / self.width, 1 - x), min(roi.height / self.height, 1 - y)
        return _turned((x, y, width, height), self.rotate) if width > 0 and height > 0 else None

    def to_roi(self, box: Box) -> Roi:
        """Never empty, which would mean the whole frame."""
        x, y, width, height = _turned(box, 360 - self.rotate)
        left, right = _pixels(x, width, self.width)
        top, bottom = _pixels(y, height, self.height)
        return Roi(left, top, right - left, bottom - top)


def upright_jpeg(scene: Scene, max_width: int = MAX_SIDE) -> bytes:
    """The whole frame, even if it is blind."""
    [picture] = replace(scene, rotate=0, roi=Roi(), detect_blind=False).pictures()
    image, file = Image.fromarray(picture), BytesIO()
    limit = (MAX_SIDE, max_width) if scene.rotate % 180 else (max_width, MAX_SIDE)
    image.thumbnail(limit, Image.Resampling.BILINEAR, reducing_gap=1)
    image.rotate(-scene.rotate, expand=True).save(file, 'JPEG', quality=_QUALITY)
    return file.getvalue()


def _turned(box: Box, degrees: int) -> Box:
    """Where the box lies once its picture is turned clockwise."""
    x, y, width, height = box
    for _ in range(degrees // 90 % 4):
        x, y, width, height = 1 - y - height, x, height, width
    return x, y, width, height


def _pixels(start: float, length: float, size: int) -> tuple[int, int]:
    first = min(max(round(start * size), 0), size - 1)
    return first, min(max(round((start + length) * size), first + 1), size)
