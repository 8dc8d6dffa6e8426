"""A recorded message's bytes -> its fields."""

import struct
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from axvlm_ros.frames.foreign import FOREIGN_TYPES, as_sensor_message
from axvlm_ros.replay.bags import foxglove
from axvlm_ros.replay.bags.camera_types import UnreadableTypeError

_STAMPED = 'builtin_interfaces/Time timestamp, string frame_id'
_FOREIGN_FIELDS = {
    'CompressedImage': f'{_STAMPED}, uint8[] data, string format',
    'CompressedVideo': f'{_STAMPED}, uint8[] data, string format',
    'RawImage': f'{_STAMPED}, uint32 width, uint32 height, string encoding, uint32 step, '
    'uint8[] data',
    'FFMPEGPacket': 'std_msgs/Header header, int32 width, int32 height, string encoding, '
    'uint64 pts, uint8 flags, bool is_bigendian, uint8[] data',
}


@cache
def ros_types() -> Typestore:
    """These messages are the same in every release, so a bag's own types aren't needed."""
    types = get_typestore(Stores.ROS2_HUMBLE)
    for name in FOREIGN_TYPES:
        fields = _FOREIGN_FIELDS[name.rpartition('/')[2]]
        types.register(get_types_from_msg(fields.replace(', ', '\n'), name))
    return types


def deserialize(data: bytes, message_type: str, serialization: str) -> Any:
    """Another package's camera message comes as sensor_msgs' own. Damage is a ValueError."""
    if serialization in ('json', 'protobuf') and (schema := foxglove.schema_of(message_type)):
        return as_sensor_message(foxglove.deserialize(data, schema, serialization))
    if serialization not in ('cdr', 'ros1') or message_type not in ros_types().fielddefs:
        raise UnreadableTypeError(
            f'Messages of the type {message_type} ({serialization}) cannot be read. Record this '
            'camera as a sensor_msgs Image or CompressedImage, or as H.264 or H.265 video.'
        )
    try:
        if serialization == 'ros1':
            data = bytes(ros_types().ros1_to_cdr(data, message_type))
        message = _from_cdr(data, message_type)
    except (SerdeError, struct.error, AssertionError, IndexError) as error:
        raise ValueError(str(error) or 'its fields do not fit its length') from error
    return as_sensor_message(message) if message_type in FOREIGN_TYPES else message


def _from_cdr(data: bytes, message_type: str) -> Any:
    """`Typestore.deserialize_cdr` refuses padding after the last field, which some DDS add."""
    if data[:2] not in (b'\0\0', b'\0\1'):
        raise ValueError('it is not plain CDR')
    definition = ros_types().get_msgdef(message_type)
    read = definition.deserialize_cdr_le if data[1] else definition.deserialize_cdr_be
    return read(memoryview(data)[4:], 0, definition.cls, ros_types())[0]
