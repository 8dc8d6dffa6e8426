"""One recorded message."""

from dataclasses import dataclass, field
from functools import cache
from typing import Any

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore

from axvlm_ros.errors import BadFrameError


@cache
def ros_types() -> Typestore:
    """These messages are the same in every release, so a bag's own types aren't needed."""
    return get_typestore(Stores.ROS2_HUMBLE)


@dataclass(frozen=True)
class BagFrame:
    """A message as ROS 2 serialises it, and when it was recorded."""

    topic: str
    message_type: str
    time_ns: int
    seconds: float
    """Since the bag's start."""
    cdr: bytes = field(repr=False)
    damage: str = ''
    """Why `cdr` could not be read. One bad frame doesn't stop a run, so it is raised late."""

    def message(self) -> Any:
        """Deserialised. An Image or CompressedImage is for `frames.decode`."""
        try:
            if self.damage:
                raise ValueError(self.damage)
            return ros_types().deserialize_cdr(self.cdr, self.message_type)
        except (SerdeError, ValueError, AssertionError, IndexError) as error:
            raise BadFrameError(
                f'The message on {self.topic} at {self.seconds:.3f} s is damaged ({error}). '
                'Choose another time.'
            ) from error
