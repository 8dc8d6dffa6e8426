"""A video file as a source."""

import itertools
import logging
import math
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError, NoFrameError
from axvlm_ros.frames.pixels import check_size
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.storage import IMAGE
from axvlm_ros.replay.media import containers
from axvlm_ros.replay.media.base import NO_TOPIC, Media, UnreadableFrame, stamped_message
from axvlm_ros.replay.media.video_reader import VideoReader

logger = logging.getLogger(__name__)

_UNSURE_AT_A_CUT = 5
"""The last frame may be half there, and B-frames that show before the few last may be lost."""
_MANY_FRAMES = 10_000


class Video(Media):
    """Its frames' times are learnt by decoding it, as far as they are asked for."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._reader = VideoReader(path)
        self._times = array('q')
        self._end_ns: int | None = None
        self._is_avi = containers.is_avi(path)
        self._is_cut = containers.is_cut(path)
        self._ends_in_zeros = containers.ends_in_zeros(path)
        try:
            check_size(*self._reader.size)
            if self._extend() and (self._is_cut or self._ends_in_zeros):
                self._read_to(math.inf)  # Only its end shows which frames can be trusted.
            if len(self._reader.stamps) <= self._is_cut:  # A lone frame at a cut may be half there.
                remedy = 'Convert it to H.264 MP4, or record it again if it was never closed.'
                remedy = 'It is cut short; copy it again.' if self._is_cut else remedy
                raise BadFrameError(f"The video '{path}' cannot be decoded. {remedy}")
        except BadFrameError:
            self.close()
            raise

    def close(self) -> None:
        self._reader.close()

    @property
    def end_ns(self) -> int:
        if self._end_ns is None and self._reader.stated_count > _MANY_FRAMES:
            logger.info("Reading through '%s' for the times of its frames.", self.path)
        self._read_to(math.inf)
        return self._end_ns or 0

    @property
    def is_truncated(self) -> bool:
        self._read_to(math.inf)
        return self._is_cut

    def times(self, topic: str) -> NDArray[np.int64]:
        self._read_to(self.end_ns)
        return np.frombuffer(self._times, np.int64)

    def timeline(self, topics: Iterable[str]) -> Iterator[tuple[float, str, int]]:
        for number in itertools.count():
            if number == len(self._times) and not self._extend():
                return
            yield self.seconds(self._times[number]), NO_TOPIC, number

    def frame(self, topic: str, number: int) -> BagFrame:
        while number >= len(self._times) and self._extend():
            pass
        time_ns = self._times[number]
        fields = (NO_TOPIC, IMAGE, time_ns, self.seconds(time_ns), b'')
        try:
            return BagFrame(*fields, decoded=stamped_message(self._reader.pixels(number), time_ns))
        except BadFrameError as error:
            where = f"'{self.path}' at {self.seconds(time_ns):.3f} s"
            return UnreadableFrame(*fields, f'{where} cannot be decoded: {error}.')

    def _showing(self, time_ns: int, max_frame_age: float) -> int:
        self._read_to(time_ns)
        if self._end_ns is not None and time_ns >= self._end_ns:
            raise NoFrameError(
                f'{self.warnings[-1]} What it showed at {time_ns / 1e9:g} s is lost.'
                if self._is_cut
                else f'The video ends before {time_ns / 1e9:g} s, at {self._end_ns / 1e9:.3f} s. '
                'Choose an earlier time.'
            )
        if self._times[0] - time_ns > max_frame_age * 1e9:
            raise NoFrameError(
                f"The video's first whole frame is at {self._times[0] / 1e9:.3f} s. "
                'Choose a later time.'
            )
        return max(0, bisect_right(self._times, time_ns) - 1)

    def _read_to(self, time_ns: float) -> None:
        while self._times[-1] <= time_ns and self._extend():
            pass

    def _extend(self) -> bool:
        """Learn the next frame's time; False at the end."""
        if self._end_ns is not None:
            return False
        if not self._reader.extend():
            if self._times:
                self._finish()
            return False
        stamps = self._reader.stamps
        # AVI stores only times of decoding. With B-frames they are late, and the last are missing.
        time_ns = stamps[-1] - stamps[0] * self._is_avi
        is_known = not self._times or (stamps[-1] and time_ns >= self._times[-1])
        self._times.append(time_ns if is_known else self._times[-1] + self._period)
        return True

    @property
    def _period(self) -> int:
        return round(1e9 / max(self._reader.rate, 1e-6))

    def _finish(self) -> None:
        times, reader = self._times, self._reader
        stated = reader.stated_count * self._period
        # Alone, that is no sign: an edit list or a longer sound track has the same effect.
        is_short = not 0 < stated <= times[-1] + 2 * self._period
        self._is_cut |= is_short and self._ends_in_zeros
        if self._is_cut:
            del times[max(1, len(times) - _UNSURE_AT_A_CUT) :]
        self._is_cut |= reader.stopped_at_damage
        # Matroska rounds times to milliseconds.
        self._end_ns = max(times[-1] + 1, (times[-1] + self._period + 1000) // 10**6 * 10**6)
        if self._is_cut:
            of = f' of {stated / 1e9:.3f} s' if stated > self._end_ns else ''
            self.warnings.append(
                f"'{self.path}' is damaged or cut short at {self._end_ns / 1e9:.3f} s{of}. "
                'Only what is whole is read.'
            )
            logger.warning('%s', self.warnings[-1])
