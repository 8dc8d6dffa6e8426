"""The file's format, and opening it without ever changing a file that is not ours."""

import fcntl
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from axvlm_ros.errors import BadFrameError, VlmError

APPLICATION_ID = int.from_bytes(b'AXRC', 'big')
FORMAT = 1

# Users keep these files, so a change here needs a new FORMAT and a migration. The JPEGs have a
# table of their own, so that loading the vectors does not read them.
_TABLES = (
    'CREATE TABLE model (vector_space TEXT NOT NULL)',
    """CREATE TABLE frames (
        id INTEGER PRIMARY KEY,
        recency INTEGER NOT NULL UNIQUE,
        seen REAL NOT NULL, rewound INTEGER NOT NULL,
        camera TEXT NOT NULL,
        stamp_sec INTEGER NOT NULL, stamp_nanosec INTEGER NOT NULL, frame_id TEXT NOT NULL,
        width INTEGER NOT NULL, height INTEGER NOT NULL, rotate INTEGER NOT NULL,
        pose_frame TEXT, x REAL, y REAL, z REAL, qx REAL, qy REAL, qz REAL, qw REAL,
        vector BLOB NOT NULL
    )""",
    'CREATE TABLE pictures (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL)',
    """CREATE TRIGGER erase_picture AFTER DELETE ON frames
    BEGIN DELETE FROM pictures WHERE id = old.id; END""",
)
_MAGIC = b'SQLite format 3\0'
_BUSY_TIMEOUT = 1.0  # Seconds to wait for another program that reads the file.
# Python 3.10 gives no error codes.
_PASSING_FAULTS = re.compile('disk is full|disk I/O|locked|readonly|unable to open')
_ELSEWHERE = 'Move it away, or set recall.path to another file.'


class StoreError(VlmError):
    """The file cannot be used. If that is `transient`, it may pass with the file as it is."""


@contextmanager
def as_store_error(path: Path, verb: str) -> Iterator[None]:
    """Tell a full or read-only disk from a damaged file. `verb` is as in "cannot be read"."""
    try:
        yield
    except (OSError, sqlite3.DatabaseError, BadFrameError, TypeError, ValueError) as error:
        if isinstance(error, OSError) or _PASSING_FAULTS.search(str(error)):
            raise StoreError(
                f"The recall file '{path}' cannot be {verb}: {error}. Check that its disk has "
                'room, that this user may write to it and to its folder, and that no other '
                'program holds it.',
                transient=True,
            ) from error
        raise StoreError(f"The recall file '{path}' is damaged: {error}. {_ELSEWHERE}") from error


@contextmanager
def transaction(database: sqlite3.Connection) -> Iterator[None]:
    try:
        database.execute('BEGIN IMMEDIATE')
        yield
        database.execute('COMMIT')
    finally:
        database.rollback()


def connect(path: Path, vector_space: str, resources: ExitStack) -> sqlite3.Connection:
    """Open the file, or make it. No other node can open it until `resources` are closed."""
    if path.exists() and not path.is_file():
        raise StoreError(f"recall.path is '{path}', which is not a regular file. Name a file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o600)
    resources.callback(os.close, descriptor)
    _check_header(path, descriptor)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise StoreError(
            f"Another node is using the recall file '{path}'. Give each its own recall.path.",
            transient=True,
        ) from None
    database = sqlite3.connect(path, _BUSY_TIMEOUT, isolation_level=None, check_same_thread=False)
    resources.enter_context(closing(database))
    database.execute('PRAGMA secure_delete = ON')
    if not database.execute('PRAGMA page_count').fetchone()[0]:
        os.fchmod(descriptor, 0o600)
        _create(database, vector_space)
    [[found]] = database.execute('SELECT vector_space FROM model')
    if found != vector_space:
        raise StoreError(
            f"The recall file '{path}' holds the vectors of {found!r}, which cannot be compared "
            f"with this finder's, {vector_space!r}. Go back to that finder. Or else: {_ELSEWHERE}"
        )
    return database


def _check_header(path: Path, descriptor: int) -> None:
    """Without SQLite, which would write to another program's file to recover or checkpoint it."""
    header = os.pread(descriptor, 100, 0)
    if not header:
        return
    if not header.startswith(_MAGIC):
        raise StoreError(f"'{path}' is not a recall file, nor any SQLite database. {_ELSEWHERE}")
    if int.from_bytes(header[68:72], 'big') != APPLICATION_ID:
        raise StoreError(f"'{path}' is the SQLite database of another program. {_ELSEWHERE}")
    if (version := int.from_bytes(header[60:64], 'big')) != FORMAT:
        raise StoreError(
            f"The recall file '{path}' has format {version}, and this release reads format "
            f'{FORMAT}. Upgrade axvlm_ros, or set recall.path to another file.'
        )


def _create(database: sqlite3.Connection, vector_space: str) -> None:
    """In one write, so that a crash leaves a whole file or an empty one."""
    with closing(sqlite3.connect(':memory:', isolation_level=None)) as template:
        template.execute('PRAGMA auto_vacuum = FULL')  # The file shrinks without being copied.
        template.execute(f'PRAGMA application_id = {APPLICATION_ID}')
        template.execute(f'PRAGMA user_version = {FORMAT}')
        for statement in _TABLES:
            template.execute(statement)
        template.execute('INSERT INTO model VALUES (?)', [vector_space])
        template.backup(database)
