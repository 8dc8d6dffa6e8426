"""Record tour.mcap, the bag that the specs test: a camera pans over three photos.

The photos come with scikit-image, which `make demo` and `make test` install.
"""

import io
from pathlib import Path

import numpy as np
from mcap.writer import Writer
from PIL import Image
from rosbags.typesys import Stores, get_typestore
from skimage import data

PHOTOS = (data.chelsea, data.coffee, data.astronaut)
SECONDS_A_PHOTO, RATE = 3, 4
START = 1_700_000_000 * 10**9
TYPE = 'sensor_msgs/msg/CompressedImage'


def pan(photo: Image.Image, progress: float) -> np.ndarray:
    """The JPEG of a 4:3 window that moves from the left edge to the right."""
    width = min(photo.width * 0.85, photo.height * 4 / 3)
    left = (photo.width - width) * progress
    file = io.BytesIO()
    photo.resize((640, 480), box=(left, 0, left + width, width * 3 / 4)).save(file, 'JPEG')
    return np.frombuffer(file.getvalue(), np.uint8)


def record(path: Path) -> None:
    store = get_typestore(Stores.ROS2_HUMBLE)
    steps = SECONDS_A_PHOTO * RATE
    photos = [Image.fromarray(load()) for load in PHOTOS]
    jpegs = (pan(photo, step / steps) for photo in photos for step in range(steps))
    with path.open('wb') as file:
        writer = Writer(file)
        writer.start('ros2')
        definition = store.generate_msgdef(TYPE, ros_version=2)[0]
        schema = writer.register_schema(TYPE, 'ros2msg', definition.encode())
        channel = writer.register_channel('/camera/image_raw/compressed', 'cdr', schema)
        for number, jpeg in enumerate(jpegs):
            time = START + number * 10**9 // RATE
            stamp = store.types['builtin_interfaces/msg/Time'](*divmod(time, 10**9))
            header = store.types['std_msgs/msg/Header'](stamp, 'camera')
            message = store.types[TYPE](header, 'jpeg', jpeg)
            writer.add_message(channel, time, bytes(store.serialize_cdr(message, TYPE)), time)
        writer.finish()


if __name__ == '__main__':
    record(Path(__file__).with_name('tour.mcap'))
