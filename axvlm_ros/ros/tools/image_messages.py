"""A frame's message as one that rclpy can publish."""

import array
from typing import Any

from sensor_msgs.msg import CompressedImage, Image

from axvlm_ros.frames.raw import payload


def ros_message(frame: Any) -> Any:
    """A copy of an Image or a CompressedImage from rosbags, or of a stand-in for one."""
    if hasattr(frame, 'format'):
        message = CompressedImage(format=frame.format)
    else:
        layout = ('width', 'height', 'step', 'is_bigendian')
        message = Image(encoding=frame.encoding, **{k: int(getattr(frame, k)) for k in layout})
    message.data = array.array('B', payload(frame).tobytes())
    message.header.frame_id = frame.header.frame_id
    message.header.stamp.sec = int(frame.header.stamp.sec)
    message.header.stamp.nanosec = int(frame.header.stamp.nanosec)
    return message
