"""Small JPEGs of recorded frames, for the HTML report."""

import io
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from PIL import Image, ImageDraw

from axvlm_ros.dispatch import Scene
from axvlm_ros.engine import Roi
from axvlm_ros.errors import BadFrameError

if TYPE_CHECKING:
    from axvlm_ros.replay.executors import FrameTask

THUMBNAIL_SIZE = (320, 240)
BOX_COLOUR = (255, 220, 0)


def thumbnail(task: 'FrameTask', boxes: Sequence[Roi] = ()) -> bytes:
    """A JPEG of the frame as the model saw it, even if blind; empty if it cannot be decoded."""
    try:
        return boxed_thumbnail(task.scene(), boxes)
    except BadFrameError:
        return b''


def boxed_thumbnail(scene: Scene, boxes: Sequence[Roi]) -> bytes:
    """`boxes` are in the camera's own pixels, so they are drawn before it is turned upright."""
    [rgb] = replace(scene, rotate=0, detect_blind=False).pictures()
    image, file = Image.fromarray(rgb), io.BytesIO()
    width, height = THUMBNAIL_SIZE
    image.thumbnail((height, width) if scene.rotate % 180 else (width, height))
    scale, draw = image.width / rgb.shape[1], ImageDraw.Draw(image)
    for box in boxes:
        left, top = box.x_offset * scale, box.y_offset * scale
        corners = (left, top, left + box.width * scale, top + box.height * scale)
        draw.rectangle(corners, outline='black', width=4)  # So that it shows on yellow too.
        draw.rectangle(corners, outline=BOX_COLOUR, width=3)
    image.rotate(-scene.rotate, expand=True).save(file, 'JPEG', quality=75)
    return file.getvalue()
