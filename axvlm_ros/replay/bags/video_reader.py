"""The frames of a recorded topic of H.264 or H.265, each decoded from the key frame before it."""

import math
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.messages import image_message
from axvlm_ros.frames.video import VideoFrame, VideoStream, is_video
from axvlm_ros.frames.video_decoder import MAX_REORDER, Decoder
from axvlm_ros.frames.video_stamps import WINDOW
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.storage import IMAGE

MAX_GROUP_BYTES = 200_000_000
_CURSORS = 2  # A run may read ahead for the model, and behind for its report.
_FIRST_SEARCH = 32  # Messages back in which a key frame is sought. It doubles until one is found.
_MAX_SEARCH_AHEAD = 1000  # Messages, for the next frame that can be read.


def video_message(frame: BagFrame) -> Any:
    """Its message if that is a packet of video; else None."""
    try:
        message = None if frame.message_type == IMAGE else frame.message()
    except BadFrameError:
        return None
    return message if is_video(message) else None


class VideoReader:
    """`read` gives a message by its number. `order` has the numbers in the order of writing.

    A position counts in that order, which is the decoder's, whatever the times say. `gaps` are the
    positions just before which the bag is damaged.
    """

    def __init__(
        self, read: Callable[[int], BagFrame], order: NDArray[np.intp], gaps: Collection[int]
    ) -> None:
        self._new_cursor = partial(
            _Cursor, lambda at: read(int(order[at])), len(order), gaps, Decoder()
        )
        self._order = order
        self._positions = np.argsort(order)
        self._cursors: deque[_Cursor] = deque(maxlen=_CURSORS)

    def decoded(self, recorded: BagFrame, number: int) -> BagFrame:
        position = int(self._positions[number])
        cursor = self._cursor_at(position)
        self._cursors.append(cursor)
        try:
            frame = cursor.frame(position)
            return replace(recorded, cdr=b'', decoded=image_message(frame.decode(), frame.header))
        except BadFrameError as error:
            problem = f'{recorded.topic} has no picture at {recorded.seconds:.3f} s. {error}'
            return replace(recorded, cdr=b'', problem=problem)

    def first_picture(self) -> int:
        """The number of the first message that has one; 0 if none is near."""
        position = self._new_cursor(0).next_picture(0)
        return 0 if position is None else int(self._order[position])

    def _cursor_at(self, position: int) -> '_Cursor':
        """One that goes on from an earlier frame, unless a key frame is nearer than that."""
        behind = [cursor for cursor in self._cursors if cursor.first <= position]
        nearest = max(behind, key=lambda cursor: cursor.first, default=None)
        if nearest:
            self._cursors.remove(nearest)
        distance = _FIRST_SEARCH
        while (start := position - distance) > (nearest.end if nearest else 0):
            cursor = self._new_cursor(start)
            cursor.advance(position)
            if cursor.whole_from <= position:
                return cursor
            distance *= 2
        cursor = nearest or self._new_cursor(0)
        cursor.advance(position)
        return cursor


class _Cursor:
    """Gives a `VideoStream` the messages from `start` on, and remembers what came of the last."""

    def __init__(
        self,
        read: Callable[[int], BagFrame],
        count: int,
        gaps: Collection[int],
        decoder: Decoder,
        start: int,
    ) -> None:
        self.end = self._start = start
        self.whole_from = math.inf if start else 0
        """The position from which no frame builds on a message before `start`."""
        self._read = read
        self._count = count
        self._gaps = gaps
        self._stream = VideoStream(MAX_GROUP_BYTES, 'Record it with more key frames.', decoder)
        self._results: deque[VideoFrame | str] = deque()  # A frame, or why there is none.

    @property
    def first(self) -> float:
        """The earliest position that it can answer for."""
        return max(self.end - len(self._results), self.whole_from)

    def advance(self, position: int) -> None:
        """Read a little past it, for B-frames."""
        while self.end < min(position + MAX_REORDER, self._count):
            self._step()
            while self.end - len(self._results) < min(position, self.end) - MAX_REORDER:
                self._results.popleft()

    def frame(self, position: int) -> VideoFrame:
        if (later := self.next_picture(position)) is None:
            raise BadFrameError(self._results[position - self.end] or 'It has only headers.')
        *problems, frame = (self._results[at - self.end] for at in range(position, later + 1))
        if problem := next(filter(None, problems), ''):
            seconds = math.ceil(self._read(later).seconds * 1000) / 1000
            raise BadFrameError(f'{problem} The next picture is at {seconds:.3f} s.')
        return cast(VideoFrame, frame)

    def next_picture(self, position: int) -> int | None:
        """The first position from there on that has a frame."""
        for later in range(position, min(position + _MAX_SEARCH_AHEAD, self._count)):
            if later == self.end:
                self._step()
            if isinstance(self._results[later - self.end], VideoFrame):
                return later
        return None

    def _step(self) -> None:
        recorded = self._read(self.end)
        try:
            message = recorded.message()
        except BadFrameError:
            message = None
        if not message or self.end in self._gaps:
            self._stream.interrupt()
        frame = self._stream.add(message, recorded.time_ns) if is_video(message) else None
        knows_frame_rate = self.end - self._start >= WINDOW
        if (
            knows_frame_rate
            and frame
            and frame.index == frame.group.key
            and frame.group.is_self_contained
        ):
            self.whole_from = min(self.whole_from, self.end)
        # A message with no picture, such as parameter sets alone, leaves the last one showing.
        last = self._results[-1] if self._results else ''
        self._results.append(frame or self._stream.problem or last)
        self.end += 1
