"""Real bag files, written by rosbags and mcap, whose frames say which frame they are."""

from typing import NamedTuple

import numpy as np
from mcap.writer import Writer as McapWriter
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from axvlm_ros.frames import decode

START = 1_700_000_000 * 10**9
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
ROS1.register(
    get_types_from_msg('geometry_msgs/TransformStamped[] transforms', 'tf2_msgs/msg/TFMessage')
)
IMAGE = 'sensor_msgs/msg/Image'


class Serialized(NamedTuple):
    """In place of a message, for a type or a serialisation that rosbags lacks."""

    message_type: str
    data: bytes
    serialization: str = ''


ODD = Serialized('acme_msgs/msg/Odd', b'\0\1\0\0odd!')


def image(pixels, encoding='rgb8', types=ROS2):
    """Stamped 287 days early, as a real robot's were: only the bag's time can be relied on."""
    stamp = types.types['builtin_interfaces/msg/Time'](1_675_203_200, 5)
    header = types.types['std_msgs/msg/Header'](*[0] * (types is ROS1), stamp, 'optical')
    data = np.frombuffer(pixels.tobytes(), np.uint8)
    height, width = pixels.shape[:2]
    return types.types[IMAGE](header, height, width, encoding, 0, len(data) // height, data)


def numbered(number):
    """Noise, so that it doesn't compress, with its number in the first pixel."""
    pixels = np.random.default_rng(number).integers(0, 256, (96, 128, 3), np.uint8)
    pixels[0, 0] = number
    return pixels


def number_of(frame):
    rgb = decode(frame.message())
    assert np.array_equal(rgb, numbered(rgb[0, 0, 0]))
    return rgb[0, 0, 0]


def drive(numbers=range(20), types=ROS2):
    """(topic, seconds, message): frame n at n / 2 + 0.25 s, among messages of a custom type."""
    for number in numbers:
        yield '/odd', number / 2, None
        yield '/camera', number / 2 + 0.25, image(numbered(number), types=types)


def _records(messages, serialize):
    for topic, seconds, message in messages:
        if not isinstance(message := message or ODD, Serialized):
            message = Serialized(
                message.__msgtype__, bytes(serialize(message, message.__msgtype__))
            )
        yield topic, START + round(seconds * 1e9), message


def _write(writer, messages, types, serialize, **custom):
    connections = {}
    with writer:
        for topic, time, (message_type, data, _) in _records(messages, serialize):
            if topic not in connections:
                definition = {'typestore': types} if message_type in types.types else custom
                connections[topic] = writer.add_connection(topic, message_type, **definition)
            writer.write(connections[topic], time, data)


def write_ros2(folder, messages, storage='MCAP', compression=None):
    writer = rosbag2.Writer(folder, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
    if compression:
        writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    _write(writer, messages, ROS2, ROS2.serialize_cdr, msgdef='not a type!', rihs01='RIHS01_0')
    return folder


def write_ros1(path, messages, compression=None, chunk_size=100_000):
    writer = rosbag1.Writer(path)
    writer.chunk_threshold = chunk_size
    if compression:
        writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    _write(writer, messages, ROS1, ROS1.serialize_ros1, msgdef='not a type!', md5sum='0')
    return path


def write_mcap(path, messages, profile='ros2', **options):
    is_ros1 = profile == 'ros1'
    records = list(_records(messages, ROS1.serialize_ros1 if is_ros1 else ROS2.serialize_cdr))
    with path.open('wb') as file:
        writer = McapWriter(file, **{'chunk_size': 100_000} | options)
        writer.start(profile)
        channels = {}
        for topic, (name, _, serialization) in {t: message for t, _, message in records}.items():
            schema = writer.register_schema(name.replace('/msg', '') if is_ros1 else name, '', b'')
            serialization = serialization or ('ros1' if is_ros1 else 'cdr')
            channels[topic] = writer.register_channel(topic, serialization, schema)
        for topic, time, message in records:
            writer.add_message(channels[topic], time, message.data, time)
        writer.finish()
    return path


def grey(level, types=ROS2):
    """A tiny frame, for bags of many."""
    return image(np.full((2, 2, 3), level, np.uint8), types=types)


def greys(bag, topic='/camera'):
    frames = bag.frames(topic, range(len(bag.times(topic))))
    return [decode(frame.message())[0, 0, 0] for frame in frames]
