"""A recording: its cameras, and the frame that a node would have held at any time."""

import itertools
import logging
import sqlite3
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import zstandard
from numpy.typing import NDArray

from axvlm_ros.errors import BadRequestError, NoFrameError
from axvlm_ros.replay.bags import files
from axvlm_ros.replay.bags.camera_types import is_camera_type
from axvlm_ros.replay.bags.chunked import PARSE_ERRORS, ChunkedStorage
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.mcap_parser import McapParser
from axvlm_ros.replay.bags.ros1_parser import Ros1Parser
from axvlm_ros.replay.bags.sqlite import SqliteStorage
from axvlm_ros.replay.bags.storage import (
    CAMERA_INFO,
    TRANSFORMS,
    Index,
    Storage,
    Stream,
)
from axvlm_ros.replay.source import Source

logger = logging.getLogger(__name__)

_BEFORE_ALL = -np.inf
_READ_ERRORS = (OSError, sqlite3.DatabaseError, zstandard.ZstdError)


class Bag(Source):
    """Opening reads only the indexes. `seconds` count from the first message on any topic.

    With `sensors`, CameraInfo and TF messages are indexed too, and are read like frames.
    """

    def __init__(self, path: Path, *, sensors: bool = False) -> None:
        self.path = path
        self._wanted = (CAMERA_INFO, TRANSFORMS) if sensors else ()
        self.warnings: list[str] = []
        self._cleanup = ExitStack()
        self._scratch_names = itertools.count()
        self._scratch_folder: Path | None = None
        self._reader = lru_cache(maxsize=1)(lambda source: self._sources[source][0].reader())
        try:
            self._index({file: self._open(file) for file in files.storage_files(path)})
        except OSError as error:
            self.close()
            raise BadRequestError(f"'{path}' cannot be read: {error}.") from error
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._reader.cache_clear()
        self._cleanup.close()

    @property
    def topics(self) -> list[str]:
        return sorted(topic for topic in self._frames if is_camera_type(self.message_type(topic)))

    @property
    def is_truncated(self) -> bool:
        return any(after >= self.duration for after in self._losses)

    def topics_of(self, *message_types: str) -> list[str]:
        return sorted(topic for topic in self._frames if self.message_type(topic) in message_types)

    def message_type(self, topic: str) -> str:
        return self._sources[int(self._frames[topic][3, 0])][1].message_type

    def times(self, topic: str) -> NDArray[np.int64]:
        return self._frames[topic][0, :]

    def recording_order(self, topic: str) -> NDArray[np.intp]:
        """The numbers of a topic's frames in the order of writing, which video is decoded in."""
        _, blocks, offsets, sources = self._frames[topic]
        return np.lexsort((offsets, blocks, sources))

    def frame(self, topic: str, number: int) -> BagFrame:
        """A frame of video comes decoded, as its message means nothing alone."""
        return self.recorded(topic, number)

    def recorded(self, topic: str, number: int) -> BagFrame:
        """The message as it was recorded."""
        time_ns, block, offset, source = map(int, self._frames[topic][:, number])
        _, stream = self._sources[source]
        frame = partial(BagFrame, topic, stream.message_type, time_ns, self.seconds(time_ns))
        try:
            data = _unpacked(self._reader(source)(block, offset))
        except (*PARSE_ERRORS, *_READ_ERRORS) as error:
            return frame(b'', damage=str(error) or type(error).__name__)
        return frame(data, serialization=stream.serialization)

    def _open(self, file: Path) -> Storage | None:
        """None for a file so short, or so damaged, that nothing of it can be read."""
        plain = files.decompressed(file, self._scratch)
        try:
            match files.magic_of(plain):
                case files.MCAP:
                    return ChunkedStorage(plain, McapParser(), self._wanted)
                case files.ROS1:
                    return ChunkedStorage(plain, Ros1Parser(), self._wanted)
                case files.SQLITE:
                    return SqliteStorage(plain, self._scratch, self._wanted)
        except sqlite3.DatabaseError as error:
            logger.warning("'%s' is not a readable bag file: %s.", file, error)
        return None

    def _scratch(self) -> Path:
        if self._scratch_folder is None:
            folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix='axvlm-'))
            self._scratch_folder = Path(folder)
        return self._scratch_folder / str(next(self._scratch_names))

    def _index(self, storages: dict[Path, Storage | None]) -> None:
        readable = [storage for storage in storages.values() if storage]
        starts = [s.index.start for s in readable if s.index.start is not None]
        if not starts:
            raise BadRequestError(
                f"'{self.path}' holds no whole message: it is empty, cut short or damaged. "
                'Record or copy it again.'
            )
        self.start_ns = min(starts)
        self.duration = self.seconds(max(s.index.end or 0 for s in readable))
        self._find_losses(storages)

        self._sources: list[tuple[Storage, Stream]] = []
        parts = defaultdict(list)
        for storage in readable:
            for stream, triples in storage.index.frames.items():
                columns = np.frombuffer(triples, np.int64).reshape(-1, 3).T
                parts[stream.topic].append(np.insert(columns, 3, len(self._sources), axis=0))
                self._sources.append((storage, stream))
            storage.index.frames.clear()
        self._frames: dict[str, NDArray[np.int64]] = {}
        for topic, tables in parts.items():
            table = np.hstack(tables)
            self._frames[topic] = table.take(np.argsort(table[0], kind='stable'), axis=1)

    def _find_losses(self, storages: dict[Path, Storage | None]) -> None:
        self._losses: dict[float, str] = {}
        """Why data is missing, keyed by the time of the last message before the gap."""
        end = _BEFORE_ALL
        for file, storage in storages.items():
            index = storage.index if storage else Index()
            faults = dict.fromkeys(index.damaged_after, 'is damaged')
            if not index.is_complete:
                faults[index.end] = 'was never closed, or is cut short'
            for time_ns, fault in faults.items():
                after = end if time_ns is None else self.seconds(time_ns)
                place = "the recording's start" if after == _BEFORE_ALL else f'{after:.3f} s'
                self._losses[after] = f"'{file}' {fault} at {place}"
                self.warnings.append(f'{self._losses[after]}. Only what is whole is read.')
                logger.warning(self.warnings[-1])
            end = end if index.end is None else self.seconds(index.end)

    def _check_nothing_lost(self, asked: float, found: float) -> None:
        if cause := self._losses.get(_BEFORE_ALL):
            raise NoFrameError(
                f'{cause}, which times count from. Copy the bag again, or name one of its whole '
                'files; `axvlm replay` still describes what is left.'
            )
        for after, cause in self._losses.items():
            if min(asked, found) <= after < max(asked, found):
                raise NoFrameError(
                    f'{cause}, so what the camera showed at {asked:g} s is lost. '
                    'Choose another time.'
                )


def _unpacked(data: bytes) -> bytes:
    if data.startswith(files.ZSTD):
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return data
