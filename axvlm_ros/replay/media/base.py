"""What a video, a picture and a folder share: one run of frames, each showing until the next."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadRequestError, NoFrameError
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.messages import image_message, make_header
from axvlm_ros.replay.source import Source

NO_TOPIC = ''


class Media(Source):
    """Times count from 0. `duration` is the last frame's time, which shows until `end_ns`."""

    def __init__(self, path: Path, times: NDArray[np.int64], end_ns: int) -> None:
        self.path = path
        self.start_ns = 0
        self.end_ns = end_ns
        self.duration = self.seconds(times[-1])
        self.warnings = []
        self._times = times

    def close(self) -> None:
        pass

    @property
    def topics(self) -> list[str]:
        return [NO_TOPIC]

    def times(self, topic: str) -> NDArray[np.int64]:
        return self._times

    def locate(self, topic: str, seconds: float, max_frame_age: float) -> int:
        """The number of the frame that shows then, however long it has."""
        if not seconds >= 0:
            raise BadRequestError(f'A time counts seconds from the start; {seconds} cannot.')
        time_ns = round(min(seconds, 1e9) * 1e9)
        if time_ns >= self.end_ns:
            raise NoFrameError(f'{self._ended_before(seconds)} Choose an earlier time.')
        return int(np.searchsorted(self._times, time_ns, side='right')) - 1

    @abstractmethod
    def _ended_before(self, seconds: float) -> str:
        """A sentence on why nothing shows at that time."""


def stamped_message(picture: Rgb, time_ns: int) -> Any:
    """Without a stamp, a scene that keeps still would count as a frozen camera."""
    return image_message(picture, make_header(*divmod(time_ns, 10**9)))
