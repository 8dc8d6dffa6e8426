"""What a video, a picture and a folder share: one run of frames, each showing until the next."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Rgb
from axvlm_ros.frames.messages import image_message, make_header
from axvlm_ros.replay.source import Source

NO_TOPIC = ''


class Media(Source):
    """Its times count from 0."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.start_ns = 0
        self.warnings = []

    def close(self) -> None:
        pass

    @property
    def topics(self) -> list[str]:
        return [NO_TOPIC]

    @property
    def duration(self) -> float:  # type: ignore[override]
        """The last frame's time, as in a bag."""
        return self.seconds(self.times(NO_TOPIC)[-1])

    @property
    @abstractmethod
    def end_ns(self) -> int:
        """When the last frame stops showing."""

    def locate(self, topic: str, seconds: float, max_frame_age: float) -> int:
        """The number of the frame that shows then, however long it has."""
        if not seconds >= 0:
            raise BadRequestError(f'A time counts seconds from the start; {seconds} cannot.')
        return self._showing(round(min(seconds, 4e9) * 1e9), max_frame_age)

    @abstractmethod
    def _showing(self, time_ns: int, max_frame_age: float) -> int:
        """Raises NoFrameError where nothing shows."""


def stamped_message(picture: Rgb, time_ns: int) -> Any:
    """Without a stamp, a scene that keeps still would count as a frozen camera."""
    return image_message(picture, make_header(*divmod(time_ns, 10**9)))
