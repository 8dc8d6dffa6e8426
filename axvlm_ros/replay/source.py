"""What every verb reads: timed frames by topic, and the one that a node would have held."""

import heapq
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadRequestError, NoFrameError, StaleFrameError
from axvlm_ros.replay.bags.frame import BagFrame

_Self = TypeVar('_Self', bound='Source')


class Source(ABC):
    """A bag, a video, a picture or a folder of pictures. `seconds` count from `start_ns`."""

    path: Path
    start_ns: int
    duration: float
    warnings: list[str]
    parts_hint = ''
    """For a bag whose clock jumps, a sentence about its parts to end a refusal with."""

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @abstractmethod
    def close(self) -> None: ...

    @property
    @abstractmethod
    def topics(self) -> list[str]:
        """The camera topics that have frames."""

    @abstractmethod
    def times(self, topic: str) -> NDArray[np.int64]:
        """When each of a topic's frames was recorded, in nanoseconds since 1970, ascending."""

    @abstractmethod
    def frame(self, topic: str, number: int) -> BagFrame:
        """One that cannot be read says so when its message is asked for."""

    @property
    def is_truncated(self) -> bool:
        return False

    def first_frame(self, topic: str) -> int:
        """The number of the first that has a picture: a recording of video may start with none."""
        return 0

    def frames(self, topic: str, numbers: Iterable[int]) -> Iterator[BagFrame]:
        return (self.frame(topic, number) for number in numbers)

    def timeline(self, topics: Iterable[str]) -> Iterator[tuple[float, str, int]]:
        """The seconds, topic and number of each frame on `topics`, in the order of recording."""
        frames = (zip(self.times(t), itertools.repeat(t), itertools.count()) for t in topics)
        return ((self.seconds(time), topic, number) for time, topic, number in heapq.merge(*frames))

    def seconds(self, time_ns: int) -> float:
        return (int(time_ns) - self.start_ns) / 1e9

    def locate(self, topic: str, seconds: float, max_frame_age: float) -> int:
        """The number of the newest frame at or before that time; before any, of the first."""
        if not seconds >= 0:
            raise BadRequestError(f"A time counts seconds from the bag's start; {seconds} cannot.")
        times = self.times(topic)
        time_ns = min(self.start_ns + round(min(seconds, 1e10) * 1e9), np.iinfo(np.int64).max)
        number = max(0, int(np.searchsorted(times, time_ns, side='right')) - 1)
        self._check_nothing_lost(self.seconds(time_ns), self.seconds(times[number]))
        age = (time_ns - int(times[number])) / 1e9
        if -age > max_frame_age:
            raise NoFrameError(
                f'{topic} has no frame at {seconds:g} s; its first is at '
                f'{self.seconds(times[0]):.3f} s. Choose a later time.'
            )
        if age > max_frame_age:
            raise StaleFrameError(
                f'At {seconds:g} s the newest frame on {topic} is {age:.1f} s old; max_frame_age '
                f'is {max_frame_age} s. The bag is {self.duration:.3f} s long.'
            )
        return number

    def _check_nothing_lost(self, asked: float, found: float) -> None:  # noqa: B027
        """Raise if a loss between a time and its frame may have held the node's frame."""
