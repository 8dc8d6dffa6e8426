"""The camera messages of other packages, as stand-ins for those of sensor_msgs."""

from types import SimpleNamespace
from typing import Any

FOREIGN_TYPES = (
    'foxglove_msgs/msg/CompressedVideo',
    'foxglove_msgs/msg/CompressedImage',
    'foxglove_msgs/msg/RawImage',
    'ffmpeg_image_transport_msgs/msg/FFMPEGPacket',
)


def as_sensor_message(message: Any) -> Any:
    """It shares the data. An Image or a CompressedImage is returned as it is."""
    if hasattr(message, 'pts'):
        return SimpleNamespace(header=message.header, format=message.encoding, data=message.data)
    if not hasattr(message, 'timestamp'):
        return message
    header = SimpleNamespace(stamp=message.timestamp, frame_id=message.frame_id)
    if hasattr(message, 'format'):
        return SimpleNamespace(header=header, format=message.format, data=message.data)
    layout = {name: getattr(message, name) for name in ('width', 'height', 'encoding', 'step')}
    return SimpleNamespace(header=header, data=message.data, is_bigendian=0, **layout)
