"""The saved frames: a bounded SQLite file, and an index of it in memory."""

import math
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from axvlm_ros.engine import Header, Stamp
from axvlm_ros.engine.arrays import Floats
from axvlm_ros.frames import Rgb
from axvlm_ros.geometry.poses import Pose
from axvlm_ros.recall.file import StoreError, as_store_error, connect, transaction
from axvlm_ros.recall.index import Index, quantise
from axvlm_ros.recall.snapshot import Snapshot

_POSE = 'pose_frame, x, y, z, qx, qy, qz, qw'
_SOURCE = 'stamp_sec, stamp_nanosec, frame_id, width, height, rotate'
_JOURNAL_BYTES = 1_000_000  # More than adding the largest frame and erasing as much can need.
_STEP = 128  # Frames that one transaction erases or marks.
# Seconds. A time further ahead is another clock's, such as the date before a boot in 1970.
_LONGEST_REWIND = 30 * 86400


class Store:
    """Each change is one transaction, so a crash or a full disk loses nothing that was saved.

    Frames are ordered by `recency`, a counter, because the clock may jump. For one thread.
    """

    def __init__(self, path: Path, vector_space: str) -> None:
        self.path = path = path.absolute()  # To SQLite, some relative names are special.
        self.index = Index()
        with ExitStack() as resources, as_store_error(path, 'opened'):
            self._database = connect(path, vector_space, resources)
            self._identity = self._identify()
            self._load()
            self._resources = resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    def is_current(self) -> bool:
        """False once anyone else has changed, replaced or deleted the file. Then open it anew."""
        with as_store_error(self.path, 'read'):
            return self.path.exists() and self._identify() == self._identity

    def read(self, frame: int) -> tuple[Snapshot, Rgb]:
        """A saved frame, and its JPEG decoded."""
        if not self.is_current():
            message = f"The recall file '{self.path}' was changed during the search. Ask again."
            raise StoreError(message, transient=True)
        seen = float(self.index.entries['seen'][self.index.row_of(frame)])
        with as_store_error(self.path, 'read'):
            query = f'SELECT jpeg, camera, {_SOURCE}, {_POSE} FROM frames JOIN pictures USING (id)'
            [row] = self._database.execute(f'{query} WHERE id = ?', [frame])
            jpeg, camera, sec, nanosec, frame_id, width, height, rotate, *pose = row
            header = Header(Stamp(sec, nanosec), frame_id)
            snapshot = Snapshot(jpeg, (width, height), rotate, seen, camera, header, _pose(*pose))
            return snapshot, snapshot.picture()

    def add(self, snapshot: Snapshot, vector: Floats, max_bytes: float = math.inf) -> int:
        """Save a frame, erase the oldest as far as `max_bytes` needs, and return its id."""
        seen, camera = snapshot.seen, snapshot.camera
        header, pose = snapshot.header, snapshot.viewpoint
        self._recency += 1
        frame, quantised = self._recency, quantise(vector)
        row = (
            *(frame, frame, seen, False, camera, quantised),
            *(header.stamp.sec, header.stamp.nanosec, header.frame_id),
            *(*snapshot.size, snapshot.rotate),
            *((pose.frame_id, *pose.position, *pose.orientation) if pose else [None] * 8),
        )
        with self._writing():
            self._database.execute(
                f'INSERT INTO frames (id, recency, seen, rewound, camera, vector, {_SOURCE}, '
                f'{_POSE}) VALUES ({", ".join("?" * len(row))})',
                row,
            )
            self._database.execute('INSERT INTO pictures VALUES (?, ?)', [frame, snapshot.jpeg])
            erased = list(self._erase_oldest(max_bytes))
            if frame in erased:
                raise StoreError(
                    f'recall.max_mb is {max_bytes / 1e6:g}, which leaves no room for a picture of '
                    f'{len(snapshot.jpeg) / 1e3:.0f} kB and its journal. Raise it.',
                    transient=True,
                )
        self.index.remove(erased)
        self.index.add(frame, frame, seen, False, camera, pose, quantised)
        return frame

    def see_again(self, frame: int, seen: float) -> bool:
        """Make a frame the newest, last seen at `seen`. False if it has been erased."""
        if (row := self.index.row_of(frame)) is None:
            return False
        self._recency += 1
        # The index first, so that answers stay true while the disk is full.
        self.index.entries[['recency', 'seen', 'rewound']][row] = self._recency, seen, False
        with self._writing():
            self._database.execute(
                'UPDATE frames SET recency = ?, seen = ?, rewound = 0 WHERE id = ?',
                [self._recency, seen, frame],
            )
        return True

    def rewind(self, now: float) -> None:
        """Mark the frames that lie ahead of the clock, or they would seem new as it passes them."""
        entries, until = self.index.entries, now + _LONGEST_REWIND
        ahead = (now < entries['seen']) & (entries['seen'] < until) & ~entries['rewound']
        if ahead.any():
            entries['rewound'] |= ahead
            frames = entries['id'][ahead].tolist()
            for start in range(0, len(frames), _STEP):  # In steps, to keep the journal small.
                with self._writing():
                    update = 'UPDATE frames SET rewound = 1 WHERE id = ?'
                    self._database.executemany(update, zip(frames[start : start + _STEP]))

    def shrink(self, max_bytes: float) -> bool:
        """Erase some of the oldest frames if the file is too large. Return whether it fits now."""
        with as_store_error(self.path, 'read'):
            if self._fits(max_bytes) or not self.index:
                return True
        with self._writing():
            erased = list(islice(self._erase_oldest(max_bytes), _STEP))
        self.index.remove(erased)
        return len(erased) < _STEP

    def _erase_oldest(self, max_bytes: float) -> Iterator[int]:
        oldest = 'SELECT id FROM frames ORDER BY recency LIMIT 1'
        while not self._fits(max_bytes) and (row := self._database.execute(oldest).fetchone()):
            self._database.execute('DELETE FROM frames WHERE id = ?', row)
            yield row[0]

    def _fits(self, max_bytes: float) -> bool:
        """With the journal, which is never much larger than the file."""
        pages = self._pragma('page_count') - self._pragma('freelist_count')  # After the commit.
        size = pages * self._pragma('page_size')
        return size + min(1.05 * size, _JOURNAL_BYTES) <= max_bytes

    @contextmanager
    def _writing(self) -> Iterator[None]:
        with as_store_error(self.path, 'written'), transaction(self._database):
            yield

    def _load(self) -> None:
        query = f'SELECT id, recency, seen, rewound, camera, vector, {_POSE} FROM frames'
        for frame, recency, seen, rewound, camera, vector, *pose in self._database.execute(query):
            self.index.add(frame, recency, seen, rewound, camera, _pose(*pose), vector)
        self._recency = max(
            int(self.index.entries[key].max(initial=0)) for key in ('id', 'recency')
        )

    def _identify(self) -> tuple[object, ...]:
        status = self.path.stat()
        is_writable = os.access(self.path, os.W_OK)  # SQLite finds that out only as it opens.
        return status.st_dev, status.st_ino, is_writable, self._pragma('data_version')

    def _pragma(self, name: str) -> int:
        return int(self._database.execute(f'PRAGMA {name}').fetchone()[0])


def _pose(frame_id: str | None, *values: Any) -> Pose | None:
    return None if frame_id is None else Pose(frame_id, values[:3], values[3:])
