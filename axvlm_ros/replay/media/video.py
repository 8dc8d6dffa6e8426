"""A video file as a source."""

import logging
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError, NoFrameError
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.storage import IMAGE
from axvlm_ros.replay.media.base import NO_TOPIC, Media, stamped_message
from axvlm_ros.replay.media.video_index import VideoIndex
from axvlm_ros.replay.media.video_reader import VideoReader

logger = logging.getLogger(__name__)


class Video(Media):
    """Opening it reads the file through, but decodes only the frames that are asked for."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._index = VideoIndex(path)
        self._reader = VideoReader(self._index)
        if self._index.has_holes:
            self._warn('is damaged in places')
        if self.is_truncated:
            self._warn(f'is damaged or cut short at {self.end_ns / 1e9:.3f} s')

    def close(self) -> None:
        self._reader.close()

    @property
    def end_ns(self) -> int:
        return self._index.end_ns

    @property
    def is_truncated(self) -> bool:
        return self._index.is_cut

    def times(self, topic: str) -> NDArray[np.int64]:
        return self._index.times

    def frame(self, topic: str, number: int) -> BagFrame:
        time_ns = int(self._index.times[number])
        fields = (NO_TOPIC, IMAGE, time_ns, self.seconds(time_ns), b'')
        try:
            return BagFrame(*fields, decoded=stamped_message(self._reader.pixels(number), time_ns))
        except BadFrameError as error:
            where = f"'{self.path}' at {self.seconds(time_ns):.3f} s"
            return BagFrame(*fields, problem=f'{where} cannot be decoded: {error}.')

    def _showing(self, time_ns: int, max_frame_age: float) -> int:
        times = self._index.times
        if time_ns >= self.end_ns:
            raise NoFrameError(
                f'{self.warnings[-1]} What it showed at {time_ns / 1e9:g} s is lost.'
                if self.is_truncated
                else f'The video ends before {time_ns / 1e9:g} s, at {self.end_ns / 1e9:.3f} s. '
                'Choose an earlier time.'
            )
        # The first frame may stand for the moment before it, but not for frames that are lost.
        if times[0] - time_ns > (0 if self.warnings else max_frame_age * 1e9):
            raise NoFrameError(
                f"The video's first whole frame is at {times[0] / 1e9:.3f} s. Choose a later time."
            )
        return max(0, int(np.searchsorted(times, time_ns, side='right')) - 1)

    def _warn(self, fault: str) -> None:
        self.warnings.append(f"'{self.path}' {fault}. Only what is whole is read.")
        logger.warning('%s', self.warnings[-1])
