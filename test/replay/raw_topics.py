"""MCAP files of any message type, serialised here and not by the library that reads them."""

import struct

from mcap.writer import Writer

from test.replay.recordings import START

COMPRESSED = 'sensor_msgs/msg/CompressedImage'
FOXGLOVE = 'foxglove_msgs/msg/CompressedVideo'
FFMPEG = 'ffmpeg_image_transport_msgs/msg/FFMPEGPacket'


def cdr(*fields):
    """Text, bytes, and (struct code, number) pairs, as CDR lays them out."""
    body = b''
    for field in fields:
        field = field.encode() + b'\0' if isinstance(field, str) else field
        code, number = ('I', len(field)) if isinstance(field, bytes) else field
        body += bytes(-len(body) % struct.calcsize(code)) + struct.pack(f'<{code}', number)
        body += field if isinstance(field, bytes) else b''
    return b'\0\1\0\0' + body


def serialized(message_type, number, data, label='h264'):
    header = ('i', number), ('I', 0), 'optical'
    fields = {
        COMPRESSED: (label, data),
        FOXGLOVE: (data, label),
        FFMPEG: (('i', 128), ('i', 72), label, ('Q', number), ('B', 0), ('B', 0), data),
    }
    return cdr(*header, *fields[message_type])


def write(path, *topics):
    """Each topic is its name, type, serialisation and (seconds, bytes) pairs."""
    with path.open('wb') as file:
        writer = Writer(file)
        writer.start('ros2')
        for name, message_type, serialization, messages in topics:
            schema = writer.register_schema(message_type, '', b'')
            channel = writer.register_channel(name, serialization, schema)
            for seconds, data in messages:
                writer.add_message(channel, START + round(seconds * 1e9), data, 0)
        writer.finish()
    return path


def video_topic(packets, message_type=COMPRESSED, name='/front', label='h264'):
    """Ten messages a second."""
    messages = [serialized(message_type, *packet, label) for packet in packets]
    return name, message_type, 'cdr', [(at / 10, data) for at, data in enumerate(messages)]
