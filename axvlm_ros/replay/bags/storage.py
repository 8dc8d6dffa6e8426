"""What every storage format gives: an index of the wanted messages, and one's bytes."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import numpy as np

from axvlm_ros.replay.bags.camera_types import is_camera_type
from axvlm_ros.replay.bags.clocks import HISTORY, Clock, Entry, Position

IMAGE = 'sensor_msgs/msg/Image'
COMPRESSED_IMAGE = 'sensor_msgs/msg/CompressedImage'
CAMERA_INFO = 'sensor_msgs/msg/CameraInfo'
TRANSFORMS = 'tf2_msgs/msg/TFMessage'

DAMAGED, CUT = 'is damaged', 'was never closed, or is cut short'

Listed = tuple[int, int, int]
"""A message's offset, time and channel. A named tuple is several times dearer to make."""

_RENAMED = {'tf/msg/tfMessage': TRANSFORMS}  # Before tf2, with the same fields.
_MAX_TIME = 2**62  # The year 2116. Differences of times then fit 64 bits.
_FEW = 32  # Messages that are added faster than they are thinned.


@dataclass(frozen=True)
class Stream:
    """A topic, and how its messages are serialised, such as 'cdr' or 'ros1'."""

    topic: str
    message_type: str
    serialization: str
    is_camera: bool
    is_wanted: bool


def stream_of(wanted: Collection[str], topic: str, message_type: str, serialization: str) -> Stream:
    """Cameras are always wanted, and so are the `wanted` types. ROS 1 type names become ROS 2's."""
    if '/msg/' not in message_type:
        message_type = message_type.replace('/', '/msg/')
    message_type = _RENAMED.get(message_type, message_type)
    is_camera = is_camera_type(message_type)
    is_wanted = is_camera or message_type in wanted
    return Stream('/' + topic.lstrip('/'), message_type, serialization, is_camera, is_wanted)


@dataclass
class Index:
    """One file's contents, at 24 bytes a frame. Times are nanoseconds, over all topics."""

    path: Path
    number: int
    clock: Clock
    """The whole bag's."""
    start: int | None = None
    end: int | None = None
    losses: dict[tuple[int, int | None], str] = field(default_factory=dict)
    """What is wrong with each stretch that cannot be read, by the run and the time before it."""
    gaps: set[Position] = field(default_factory=set)
    """The last message before each of those stretches."""
    doubt: str = ''
    """The evidence of damage that could lie anywhere in the file."""
    needs_rescan: bool = False
    """The file's own indexes are suspect, and the next scan will not rely on them."""
    frames: dict[Stream, 'array[int]'] = field(default_factory=dict)
    """Flat (time, block, offset) triples."""

    def add(self, stream: Stream | None, time: int, block: int, offset: int) -> None:
        """Call it in the order of writing. A message of no known stream is damage."""
        if not (stream and -_MAX_TIME < time < _MAX_TIME):
            self.lose(DAMAGED)
            return
        if self.start is None or time < self.start:
            self.start = time
        if self.end is None or time > self.end:
            self.end = time
        self.clock.add(Entry(time, stream.topic, stream.is_camera, (self.number, block, offset)))
        if stream.is_wanted:
            self.frames.setdefault(stream, array('q')).extend((time, block, offset))

    def add_all(
        self, stream: Callable[[int], Stream | None], block: int, messages: list[Listed]
    ) -> None:
        """The same as `add` for each. `stream` gives a channel's."""
        if len(messages) > _FEW:
            messages = self._thinned(stream, messages)
        for offset, time, channel in messages:
            self.add(stream(channel), time, block, offset)

    def _thinned(
        self, stream: Callable[[int], Stream | None], messages: list[Listed]
    ) -> list[Listed]:
        """Without those that would leave no trace, as most of an IMU's do on a steady clock."""
        times = np.array([time for _, time, _ in messages], np.int64)
        earliest, latest = times.argmin(), times.argmax()
        is_in_range = times[earliest] > -_MAX_TIME and times[latest] < _MAX_TIME
        if not (is_in_range and self.clock.is_steady(times)):
            return messages
        numbers = defaultdict(list)
        for number, (_, _, channel) in enumerate(messages):
            numbers[channel].append(number)
        kept = {0, int(earliest), int(latest)}
        for channel, its in numbers.items():
            if not (found := stream(channel)):
                return messages
            kept.update(its if found.is_wanted else its[-HISTORY:])
        return [messages[number] for number in sorted(kept)]

    def lose(self, fault: str) -> None:
        after = self.clock.settle()
        self.losses.setdefault((len(self.clock.runs) - 1, after), fault)
        self.gaps.add(self.clock.position)


class Storage(Protocol):
    """One file of a bag. It isn't held open, as a bag may have thousands."""

    def scan(self, index: Index) -> None: ...

    def read(self, stream: Stream, time: int, block: int, offset: int) -> bytes:
        """A message's serialised bytes; ValueError unless it is the one that the index names."""

    def is_index_true(self, start: int, end: int) -> bool:
        """Whether the messages between two times are those that the index names."""

    def close(self) -> None:
        """Drop what made neighbouring messages cheap to read. It can still be read."""
