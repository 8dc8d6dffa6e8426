"""A recording: its cameras, and the frame that a node would have held at any time."""

import logging
from bisect import bisect_right
from collections import defaultdict
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadRequestError, NoFrameError, StaleFrameError
from axvlm_ros.replay.bags import files
from axvlm_ros.replay.bags.cache import Cache
from axvlm_ros.replay.bags.camera_types import is_camera_type
from axvlm_ros.replay.bags.contents import Contents
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.losses import Losses
from axvlm_ros.replay.bags.parts import Part, describe_parts, holds, point_to_parts
from axvlm_ros.replay.bags.records import PARSE_ERRORS
from axvlm_ros.replay.bags.storage import CAMERA_INFO, TRANSFORMS, Storage, Stream
from axvlm_ros.replay.bags.unpacking import unpacked_message
from axvlm_ros.replay.bags.video_reader import VideoReader, video_message
from axvlm_ros.replay.source import Source

logger = logging.getLogger(__name__)

_OPEN_FILES = 4
_KEPT = Cache(max_count=50_000, max_bytes=200 * 10**6)


class Bag(Source):
    """Opening reads only the indexes. `seconds` count from the first message on any topic.

    With `sensors`, CameraInfo and TF messages are indexed too, and are read like frames.
    A `path` such as `drive#2` is one part of a bag whose clock jumps.
    """

    def __init__(self, path: Path, *, sensors: bool = False) -> None:
        self.path = path
        self.kept_topics: set[str] = set()
        """Those whose messages are read again and again, and so are cached."""
        self._cleanup = ExitStack()
        self._in_use: list[Storage] = []
        self._videos: dict[str, VideoReader] = {}
        whole, number = files.split_part(path)
        try:
            wanted = (CAMERA_INFO, TRANSFORMS) if sensors else ()
            self._contents = Contents(whole, wanted, self._cleanup)
            self._index(whole, None if number is None else self._part(whole, number))
        except OSError as error:
            self.close()
            raise BadRequestError(f"'{path}' cannot be read: {error}.") from error
        except BaseException:
            self.close()
            raise
        for warning in self.warnings:
            logger.warning(warning)

    def close(self) -> None:
        self._videos.clear()
        _KEPT.forget(self)
        self._cleanup.close()

    @property
    def topics(self) -> list[str]:
        return sorted(topic for topic in self._frames if is_camera_type(self.message_type(topic)))

    @property
    def is_truncated(self) -> bool:
        return any(after >= self.duration for after in self._losses.causes)

    def topics_of(self, *message_types: str) -> list[str]:
        return sorted(topic for topic in self._frames if self.message_type(topic) in message_types)

    def message_type(self, topic: str) -> str:
        return self._sources[int(self._frames[topic][3, 0])][1].message_type

    def times(self, topic: str) -> NDArray[np.int64]:
        return self._frames[topic][0, :]

    def recording_order(self, topic: str) -> NDArray[np.intp]:
        """The numbers of a topic's frames in the order of writing, which video is decoded in."""
        return np.lexsort(self._positions(self._frames[topic])[::-1])

    def recording_gaps(self, topic: str) -> set[int]:
        """The places in `recording_order` just before which the bag may have lost messages."""
        gaps = [gap for index in self._contents.indexes for gap in index.gaps]
        written = self._positions(self._frames[topic]).T[self.recording_order(topic)]
        return {bisect_right(written, gap, key=tuple) for gap in gaps}

    def locate(self, topic: str, seconds: float, max_frame_age: float) -> int:
        try:
            number = super().locate(topic, seconds, max_frame_age)
        except (NoFrameError, StaleFrameError) as error:
            raise type(error)(f'{error}{self.parts_hint}') from None
        self._losses.check_indexes(seconds, int(self.times(topic)[number]))
        return number

    def frame(self, topic: str, number: int) -> BagFrame:
        """A frame of video comes decoded, as its message means nothing alone."""
        frame = self.recorded(topic, number)
        return self._video(topic).decoded(frame, number) if video_message(frame) else frame

    def first_frame(self, topic: str) -> int:
        is_video = video_message(self.recorded(topic, 0))
        return self._video(topic).first_picture() if is_video else 0

    def recorded(self, topic: str, number: int) -> BagFrame:
        """The message as it was recorded."""
        time_ns, block, offset, source = map(int, self._frames[topic][:, number])
        file, stream = self._sources[source]
        frame = partial(BagFrame, topic, stream.message_type, time_ns, self.seconds(time_ns))

        def read() -> bytes:
            return unpacked_message(self._storage(file).read(stream, time_ns, block, offset))

        try:
            data = _KEPT.get(self, (topic, number), read) if topic in self.kept_topics else read()
        except (*PARSE_ERRORS, OSError) as error:
            return frame(b'', damage=str(error) or type(error).__name__)
        return frame(data, serialization=stream.serialization)

    def _video(self, topic: str) -> VideoReader:
        if topic not in self._videos:
            order, gaps = self.recording_order(topic), self.recording_gaps(topic)
            self._videos[topic] = VideoReader(partial(self.recorded, topic), order, gaps)
        return self._videos[topic]

    def _storage(self, file: int) -> Storage:
        """Only those that were read last stay open."""
        storage = self._contents.storages[file]
        self._in_use = [each for each in self._in_use if each is not storage] + [storage]
        if len(self._in_use) > _OPEN_FILES:
            self._in_use.pop(0).close()
        return storage

    def _part(self, whole: Path, number: int) -> Part:
        parts = self._contents.parts
        exists = 1 <= number <= len(parts)
        if exists and (parts[number - 1].frames or len(parts) == 1):
            return parts[number - 1]
        problem = f"'{self.path}' has no frames" if exists else f"There is no '{self.path}'"
        if len(parts) == 1:
            raise BadRequestError(f"{problem}: the clock never jumps. Name '{whole}' itself.")
        raise BadRequestError(f'{problem}. {describe_parts(whole, parts)}')

    def _index(self, whole: Path, part: Part | None) -> None:
        parts = [part] if part else self._contents.parts
        self.start_ns = min(each.start for each in parts)
        self.duration = self.seconds(max(each.end for each in parts))
        self.parts_hint = point_to_parts(whole, parts)
        self._losses = Losses(self._contents, part, self.start_ns)
        self.warnings = files.unlisted_warnings(whole, self._contents.files) + self._losses.warnings
        if len(parts) > 1:
            self.warnings.append(describe_parts(whole, parts))

        self._sources: list[tuple[int, Stream]] = []
        by_topic = defaultdict(list)
        for index in self._contents.indexes:
            for stream, triples in index.frames.items():
                columns = np.frombuffer(triples, np.int64).reshape(-1, 3).T
                by_topic[stream.topic].append(np.insert(columns, 3, len(self._sources), axis=0))
                self._sources.append((index.number, stream))
            index.frames.clear()
        self._frames: dict[str, NDArray[np.int64]] = {}
        for topic, tables in by_topic.items():
            table = self._within(part, np.hstack(tables)) if part else np.hstack(tables)
            if table.size:
                self._frames[topic] = table.take(np.argsort(table[0], kind='stable'), axis=1)

    def _within(self, part: Part, table: NDArray[np.int64]) -> NDArray[np.int64]:
        """What is sent only once holds for the parts that have none of their own."""
        inside = holds(part, self._contents.runs, table[0], self._positions(table))
        _, stream = self._sources[table[3, 0]]
        is_latched = stream.message_type == CAMERA_INFO or stream.topic.endswith('/tf_static')
        return table if is_latched and not inside.any() else table[:, inside]

    def _positions(self, table: NDArray[np.int64]) -> NDArray[np.int64]:
        numbers = np.array([file for file, _ in self._sources], np.int64)
        return np.vstack((numbers[table[3]], table[1], table[2]))

    def _check_nothing_lost(self, asked: float, found: float) -> None:
        self._losses.check(asked, found)
