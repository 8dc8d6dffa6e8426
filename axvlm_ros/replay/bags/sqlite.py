"""The sqlite3 files of ROS 2, of any schema version."""

import os
import shutil
import sqlite3
from collections.abc import Callable, Collection, Iterator
from contextlib import closing
from pathlib import Path

from axvlm_ros.replay.bags.storage import CUT, DAMAGED, Index, Listed, Stream, stream_of
from axvlm_ros.replay.bags.unpacking import MAX_MESSAGE, check_size

# SQLite's own message may quote damaged text.
_ERRORS = (sqlite3.DatabaseError, UnicodeDecodeError)
_BATCH = 2000


class SqliteStorage:
    """Addresses a message by its row; `scratch` names a new temporary file."""

    def __init__(self, path: Path, scratch: Callable[[], Path], wanted: Collection[str]) -> None:
        whole_pages, is_cut = _check_size(path)
        log = Path(f'{path}-wal')
        has_log = log.is_file() and log.stat().st_size > 0
        self._is_whole = not is_cut and not has_log
        self._wanted = wanted
        self._database: sqlite3.Connection | None = None
        # Left to itself, SQLite writes beside a database even to read it.
        self._uri = f'{path.resolve().as_uri()}?mode=ro&immutable=1'
        if not self._is_whole:
            copy = shutil.copyfile(path, scratch())
            os.truncate(copy, whole_pages)
            if has_log:
                shutil.copyfile(log, f'{copy}-wal')
            self._uri = copy.as_uri()

    def close(self) -> None:
        if self._database:
            self._database.close()
        self._database = None

    def scan(self, index: Index) -> None:
        try:
            with closing(self._connect()) as database:
                self._scan(database, index)
        except _ERRORS:
            index.lose(DAMAGED if self._is_whole else CUT)
        if not self._is_whole:
            index.lose(CUT)

    def read(self, stream: Stream, time: int, block: int, offset: int) -> bytes:
        query = (
            'SELECT timestamp, length(data), CASE WHEN length(data) <= ? THEN data END '
            "FROM messages WHERE id = ? AND typeof(data) = 'blob'"
        )
        try:
            self._database = self._database or self._connect()
            row = self._database.execute(query, (MAX_MESSAGE, offset)).fetchone()
        except _ERRORS as error:
            raise ValueError(str(error)) from error
        if not row or row[0] != time:
            raise ValueError('its row holds no data')
        check_size('a message', row[1], MAX_MESSAGE)
        return bytes(row[2])

    def is_index_true(self, start: int, end: int) -> bool:
        return True  # It was made from the rows themselves.

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self._uri, uri=True, check_same_thread=False)
        database.execute('PRAGMA writable_schema = ON')  # Or a cut file is refused outright.
        database.execute('PRAGMA cell_size_check = ON')
        return database

    def _scan(self, database: sqlite3.Connection, index: Index) -> None:
        kinds = dict(database.execute('SELECT name, type FROM sqlite_master'))
        if not kinds.get('topics') == kinds.get('messages') == 'table':  # A view need never end.
            raise sqlite3.DatabaseError('it lacks the tables of a bag')
        topics = database.execute('SELECT id, name, type, serialization_format FROM topics')
        streams = {number: stream_of(self._wanted, *map(str, topic)) for number, *topic in topics}
        query = 'SELECT id, topic_id, timestamp FROM messages ORDER BY id'
        last, digest = -1, 0
        batch: list[Listed] = []
        try:
            for row, topic, time in database.execute(query) if self._is_whole else _rows(database):
                if not (isinstance(row, int) and isinstance(time, int) and row > last):
                    raise sqlite3.DatabaseError('a row is out of order, or holds no time')
                batch.append((row, time, topic))
                last, digest = row, digest + hash((row, time))
                if len(batch) == _BATCH:
                    index.add_all(streams.get, 0, batch)
                    batch = []
        finally:  # The rows before any damage count.
            index.add_all(streams.get, 0, batch)
        # SQLite has no checksums, but rosbag2's index holds each row's time a second time.
        if self._is_whole and kinds.get('timestamp_idx') == 'index':
            query = 'SELECT id, timestamp FROM messages INDEXED BY timestamp_idx ORDER BY timestamp'
            try:
                if sum(map(hash, database.execute(query))) != digest:
                    index.doubt = 'its rows and their index have different times'
            except _ERRORS:
                pass  # The rows are whole, and the index isn't needed.


def _rows(database: sqlite3.Connection) -> Iterator[tuple[int, int, int]]:
    """Rows one at a time with their data, which is the only proof that the data is there."""
    query = (
        'SELECT id, topic_id, timestamp, CASE WHEN length(data) <= ? THEN data END '
        'FROM messages WHERE id > ? ORDER BY id LIMIT 1'
    )
    last = -1
    while row := database.execute(query, (MAX_MESSAGE, last)).fetchone():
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
