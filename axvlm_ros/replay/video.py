"""A video file's frames, and their times."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Rgb, as_rgb

logger = logging.getLogger(__name__)

_MIN_SHARE_READ = 0.9  # Some containers only estimate their frame count.


class Video:
    """It is read once, from its start."""

    def __init__(self, path: Path) -> None:
        import cv2

        self._path = path
        self._capture = cv2.VideoCapture(str(path.resolve()))
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.period = 1 / (rate if rate > 0 else 30)
        self._length = max(self._capture.get(cv2.CAP_PROP_FRAME_COUNT), 1) * self.period
        if not self._capture.grab():
            self._capture.release()
            raise BadFrameError(f"The video '{path}' cannot be decoded. Convert it to H.264 MP4.")

    def __enter__(self) -> 'Video':
        return self

    def __exit__(self, *_: object) -> None:
        self._capture.release()

    def count(self, every: float) -> int:
        """About how many frames `sample` gives from the start."""
        return math.ceil(self._length / max(every, self.period) - 1e-6)

    def sample(self, first: float = 0.0, every: float = 0.0) -> Iterator[tuple[float, Rgb]]:
        """The frames that show at `first` and then `every` so many seconds; 0 takes all."""
        import cv2

        due, has_frame = first, True
        while has_frame:
            seconds = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            end = seconds + self.period * 0.999
            if due < end:
                is_decoded, bgr = self._capture.retrieve()
                if not is_decoded:
                    break
                yield round(seconds, 6), as_rgb(bgr[..., ::-1])
                due = first + ((end - first) // every + 1) * every if every else -math.inf
            has_frame = self._capture.grab()
        if end < _MIN_SHARE_READ * self._length:
            logger.warning(
                "'%s' is damaged or cut short at %.3f s of %.3f s. Only what is whole is read.",
                *(self._path, end, self._length),
            )
