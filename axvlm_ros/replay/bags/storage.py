"""What every storage format gives: an index of the wanted messages, and one's bytes."""

from array import array
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Protocol

from axvlm_ros.replay.bags.camera_types import is_camera_type

IMAGE = 'sensor_msgs/msg/Image'
COMPRESSED_IMAGE = 'sensor_msgs/msg/CompressedImage'
CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
TRANSFORMS = 'tf2_msgs/msg/TFMessage'

_RENAMED = {'tf/msg/tfMessage': TRANSFORMS}  # Before tf2, with the same fields.


@dataclass(frozen=True)
class Stream:
    """A topic, and how its messages are serialised, such as 'cdr' or 'ros1'."""

    topic: str
    message_type: str
    serialization: str


def wanted_stream(
    wanted: Collection[str], topic: str, message_type: str, serialization: str
) -> Stream | None:
    """None unless it is a camera's, or its type is `wanted`. ROS 1 type names become ROS 2's."""
    if '/msg/' not in message_type:
        message_type = message_type.replace('/', '/msg/')
    message_type = _RENAMED.get(message_type, message_type)
    if is_camera_type(message_type) or message_type in wanted:
        return Stream('/' + topic.lstrip('/'), message_type, serialization)
    return None


@dataclass
class Index:
    """One file's contents, at 24 bytes a frame. Times are nanoseconds, over all topics."""

    start: int | None = None
    end: int | None = None
    is_complete: bool = False
    damaged_after: list[int | None] = field(default_factory=list)
    """For each stretch that cannot be read, the latest time before it."""
    frames: dict[Stream, 'array[int]'] = field(default_factory=dict)
    """Flat (time, block, offset) triples. The last two are what a `Reader` takes."""

    def add(self, stream: Stream | None, time: int, block: int, offset: int) -> None:
        self.start = time if self.start is None else min(self.start, time)
        self.end = time if self.end is None else max(self.end, time)
        if stream:
            self.frames.setdefault(stream, array('q')).extend((time, block, offset))


Reader = Callable[[int, int], bytes]
"""A message's serialised bytes, by its block and offset."""


class Storage(Protocol):
    """One file of a bag. It isn't held open, as a bag may have thousands."""

    index: Index

    def reader(self) -> Reader:
        """It keeps what makes a run of neighbouring messages cheap to read."""
