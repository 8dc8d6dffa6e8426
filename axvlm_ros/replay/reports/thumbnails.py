"""Small JPEGs of recorded frames, for the HTML report."""

import io

from PIL import Image

from axvlm_ros.errors import BadFrameError
from axvlm_ros.replay.executors import FrameTask

THUMBNAIL_SIZE = (320, 240)


def thumbnail(task: FrameTask) -> bytes:
    """A JPEG of the frame as the model saw it; empty if it cannot be decoded."""
    try:
        [rgb] = task.scene().pictures()
    except BadFrameError:
        return b''
    image, file = Image.fromarray(rgb), io.BytesIO()
    image.thumbnail(THUMBNAIL_SIZE)
    image.save(file, 'JPEG', quality=75)
    return file.getvalue()
