"""Which recorded message types carry a camera's pictures."""

import re

from axvlm_ros.errors import BadFrameError

# Types that cannot be read count too, so that their camera is named and not passed over.
_CAMERA_TYPE = re.compile(
    r'.*(?:(?<!Disparity)(?<!Depth)(?<!Range)(?<!Sonar)Image|Video|Video(?:Frame|Packet)\w*'
    r'|(?:FFMPEG|H26[45])\w*|theora_image_transport/msg/Packet|h264_msgs/msg/Packet)'
)


class UnreadableTypeError(BadFrameError):
    """No message of this topic can be read, at any time."""


def is_camera_type(message_type: str) -> bool:
    return bool(_CAMERA_TYPE.fullmatch(message_type[-100:]))
