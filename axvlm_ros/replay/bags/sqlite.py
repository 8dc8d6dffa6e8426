"""The sqlite3 files of ROS 2, of any schema version."""

import os
import shutil
import sqlite3
import weakref
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path

from axvlm_ros.replay.bags.storage import Index, Reader, wanted_stream


class SqliteStorage:
    """Addresses a message by its row; `scratch` names a new temporary file."""

    def __init__(self, path: Path, scratch: Callable[[], Path], wanted: Collection[str]) -> None:
        whole_pages, is_cut = _check_size(path)
        log = Path(f'{path}-wal')
        has_log = log.is_file() and log.stat().st_size > 0
        self.index = Index(is_complete=not is_cut and not has_log)
        # Left to itself, SQLite writes beside a database even to read it.
        self._uri = f'{path.resolve().as_uri()}?mode=ro&immutable=1'
        if not self.index.is_complete:
            copy = shutil.copyfile(path, scratch())
            os.truncate(copy, whole_pages)
            if has_log:
                shutil.copyfile(log, f'{copy}-wal')
            self._uri = copy.as_uri()
        with closing(self._connect()) as database:
            self._scan(database, wanted)

    def reader(self) -> Reader:
        database = self._connect()

        def read(block: int, offset: int) -> bytes:
            row = database.execute('SELECT data FROM messages WHERE id = ?', (offset,)).fetchone()
            if not (row and isinstance(row[0], bytes)):
                raise sqlite3.DatabaseError('its row holds no data')
            return row[0]

        weakref.finalize(read, database.close)
        return read

    def _connect(self) -> sqlite3.Connection:
        # The garbage collector may close it, from any thread.
        database = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
        database.execute('PRAGMA writable_schema = ON')  # Or a cut file is refused outright.
        return database

    def _scan(self, database: sqlite3.Connection, wanted: Collection[str]) -> None:
        topics = database.execute('SELECT id, name, type, serialization_format FROM topics')
        streams = {number: wanted_stream(wanted, *map(str, topic)) for number, *topic in topics}
        query = 'SELECT id, topic_id, timestamp FROM messages'
        try:
            for row, topic, time in (
                database.execute(query) if self.index.is_complete else _readable_rows(database)
            ):
                if not isinstance(time, int):
                    raise sqlite3.DatabaseError('a row holds no time')
                self.index.add(streams.get(topic), time, 0, row)
        except sqlite3.DatabaseError:
            self.index.is_complete = False


def _readable_rows(database: sqlite3.Connection) -> Iterator[tuple[int, int, int]]:
    """Rows one at a time with their data, which is the only proof that the data is there."""
    query = 'SELECT id, topic_id, timestamp, data FROM messages WHERE id > ? ORDER BY id LIMIT 1'
    last = -1
    while row := database.execute(query, (last,)).fetchone():
        last = row[0]
        yield row[:3]


def _check_size(path: Path) -> tuple[int, bool]:
    """The bytes in whole pages, and whether the header promises more."""
    with path.open('rb') as file:
        header = file.read(32)
    page = int.from_bytes(header[16:18], 'big')
    page = 65536 if page < 512 else page
    size = path.stat().st_size
    return size - size % page, size < page * int.from_bytes(header[28:32], 'big')
