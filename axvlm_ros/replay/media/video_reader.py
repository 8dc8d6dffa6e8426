"""A video file's frames by their numbers."""

from contextlib import closing
from typing import Any

import av
import numpy as np

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Rgb
from axvlm_ros.replay.media.video_index import VideoIndex
from axvlm_ros.replay.media.video_pass import Pass
from axvlm_ros.replay.media.video_pool import passes, return_freed_memory

_DAMAGED = (
    'the file is damaged since its last key frame, or has changed. Frames can be read again from '
    'the next key frame'
)


class VideoReader:
    """Each place that is read has a decoder that moves forward, so a whole reading is linear."""

    def __init__(self, index: VideoIndex) -> None:
        self._index = index
        self._orders: dict[int, tuple[int, list[int]] | None] = {}

    def close(self) -> None:
        for each in [each for each in passes if each.index is self._index]:
            passes.remove(each)
            each.close()

    def pixels(self, frame: int) -> Rgb:
        """Upright by the file's rotation tag."""
        try:
            if picture := self._picture(int(self._index.frames[frame])):
                return_freed_memory()
                rgb = picture.to_ndarray(format='rgb24')
                return np.ascontiguousarray(np.rot90(rgb, round(picture.rotation / 90)))
        except BadFrameError:
            self.close()
            raise
        except (av.FFmpegError, OSError, IndexError) as error:
            self.close()
            raise BadFrameError(_DAMAGED) from error
        raise BadFrameError(_DAMAGED)

    def _picture(self, number: int) -> Any:
        group = self._index.group(number)
        # In an open GOP, or with intra refresh, a picture builds on the group before.
        starts = self._index.keys[max(0, group - 2) : group + 1][::-1].tolist()
        if self._index.hides_order:
            if group not in self._orders:
                self._orders[group] = self._learn_order(group, starts)
            if not (learnt := self._orders[group]):
                return None
            starts, number = [learnt[0]], learnt[1][number - starts[0]]
        for start in starts:
            picture = (chosen := self._pass_to(number, start)).picture(number)
            if chosen.fault < start:  # It came from an earlier group, which proved damaged.
                picture = (chosen := self._pass_to(number, start)).picture(number)
            if picture or chosen.fault <= number:
                return picture
        return None

    def _learn_order(self, group: int, starts: list[int]) -> tuple[int, list[int]] | None:
        """Where to start decoding for that group, and its packets in the order of showing."""
        keys = self._index.keys
        stop = int(keys[group + 1]) if group + 1 < len(keys) else len(self._index.packets)
        for start in starts:
            with closing(Pass(self._index, start)) as trial:
                if order := trial.order(starts[0], stop):
                    return start, order
        return None

    def _pass_to(self, number: int, start: int) -> Pass:
        ours = (each for each in passes if each.index is self._index)
        usable = [e for e in ours if e.start <= start <= e.fault and e.can_tell(number)]
        if usable:
            passes.remove(chosen := max(usable, key=lambda each: each.next))
            if chosen.next < start:
                chosen.seek(start)
        else:
            chosen = Pass(self._index, start)
        passes.append(chosen)
        return chosen
