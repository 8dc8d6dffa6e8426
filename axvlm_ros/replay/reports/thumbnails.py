"""Small JPEGs of recorded frames, for the HTML report."""

import io
from dataclasses import replace

from PIL import Image

from axvlm_ros.errors import BadFrameError
from axvlm_ros.replay.executors import FrameTask

THUMBNAIL_SIZE = (320, 240)


def thumbnail(task: FrameTask) -> bytes:
    """A JPEG of the frame as the model saw it, even if blind; empty if it cannot be decoded."""
    try:
        [rgb] = replace(task.scene(), detect_blind=False).pictures()
    except BadFrameError:
        return b''
    image, file = Image.fromarray(rgb), io.BytesIO()
    image.thumbnail(THUMBNAIL_SIZE)
    image.save(file, 'JPEG', quality=75)
    return file.getvalue()
