"""Format 1, which every later release must read, and the files that are refused."""

import io
import os
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.engine import Header, Stamp
from axvlm_ros.geometry.poses import Pose
from axvlm_ros.recall.file import StoreError
from axvlm_ros.recall.snapshot import Snapshot
from axvlm_ros.recall.store import Store
from test.recall.scenes import RED, noise, room, save, times

# Never change these: users' files look like this.
FORMAT_1 = """
PRAGMA auto_vacuum = FULL;
PRAGMA application_id = 0x41585243;
PRAGMA user_version = 1;
CREATE TABLE model (vector_space TEXT NOT NULL);
CREATE TABLE frames (
    id INTEGER PRIMARY KEY, recency INTEGER NOT NULL UNIQUE, seen REAL NOT NULL,
    rewound INTEGER NOT NULL, camera TEXT NOT NULL, stamp_sec INTEGER NOT NULL,
    stamp_nanosec INTEGER NOT NULL, frame_id TEXT NOT NULL, width INTEGER NOT NULL,
    height INTEGER NOT NULL, rotate INTEGER NOT NULL, pose_frame TEXT,
    x REAL, y REAL, z REAL, qx REAL, qy REAL, qz REAL, qw REAL, vector BLOB NOT NULL
);
CREATE TABLE pictures (id INTEGER PRIMARY KEY, jpeg BLOB NOT NULL);
CREATE TRIGGER erase_picture AFTER DELETE ON frames BEGIN
    DELETE FROM pictures WHERE id = old.id;
END;
INSERT INTO model VALUES ('colours');
INSERT INTO frames VALUES
    (1, 3, 30.5, 0, 'front', 7, 8, 'lens', 120, 160, 90, 'map', 1, 2, 3, 0.1, 0.5, 0.7, -0.5,
     x'7fa100'),
    (2, 2, 40.0, 1, 'rear', 0, 0, '', 160, 120, 0, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL,
     x'00007f');
"""
POSE = Pose('map', (1, 2, 3), (0.1, 0.5, 0.7, -0.5))


def jpeg():
    file = io.BytesIO()
    Image.fromarray(room(0, RED)).save(file, 'JPEG')
    return file.getvalue()


FRONT = Snapshot(jpeg(), (120, 160), 90, 30.5, 'front', Header(Stamp(7, 8), 'lens'), POSE)
REAR = Snapshot(jpeg(), (160, 120), 0, 40.0, 'rear')


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


def write_format_1(path):
    pictures = f"INSERT INTO pictures SELECT id, x'{jpeg().hex()}' FROM frames;"
    run_sql(path, FORMAT_1 + pictures)


def contents(path):
    with closing(sqlite3.connect(path)) as database:
        pragmas = ('application_id', 'user_version', 'auto_vacuum', 'journal_mode')
        schema = database.execute('SELECT name, sql FROM sqlite_master')
        return (
            [database.execute(f'PRAGMA {name}').fetchall() for name in pragmas],
            {name: ''.join((sql or '').split()) for name, sql in schema},
            [line for line in database.iterdump() if line.startswith('INSERT')],
        )


def test_a_file_of_format_1_is_read_and_added_to(path):
    write_format_1(path)
    with closing(Store(path, 'colours')) as store:
        assert [store.read(frame)[0] for frame in (1, 2)] == [FRONT, REAR]
        assert store.index.entries['rewound'].tolist() == [False, True]
        cosines = store.index.cosines(np.float32([0, -1, 0]), np.arange(2))
        assert cosines == pytest.approx([0.6, 0], abs=0.01)
        assert store.add(REAR, np.float32([1, 0, 0])) == 4


def test_what_is_written_is_format_1(store, path, tmp_path):
    front = store.add(FRONT, np.float32([0.8, -0.6, 0]))
    store.add(REAR, np.float32([0, 0, 1]))
    store.rewind(30)
    store.see_again(front, 30.5)
    write_format_1(tmp_path / 'reference.db')
    assert contents(path) == contents(tmp_path / 'reference.db')


def test_a_new_file_gets_its_folders_and_is_for_its_owner_alone(tmp_path):
    Store(tmp_path / 'a' / 'b' / 'seen.db', 'colours').close()
    assert (tmp_path / 'a' / 'b' / 'seen.db').stat().st_mode & 0o777 == 0o600


def test_an_empty_file_is_a_new_one(path):
    path.touch(0o644)
    Store(path, 'colours').close()
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_name_that_sqlite_takes_for_no_file_is_a_file_too(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with closing(Store(type(tmp_path)(':memory:'), 'colours')) as store:
        save(store, room(0), seen=5)
    with closing(Store(tmp_path / ':memory:', 'colours')) as store:
        assert times(store) == [5]


def ours_but(script):
    def make(path):
        write_format_1(path)
        run_sql(path, script)

    return make


def cut_short(path):
    with closing(Store(path, 'colours')) as store:
        for number in range(10):
            save(store, noise(number))
    os.truncate(path, path.stat().st_size // 2)


def overwritten(path):
    write_format_1(path)
    data = path.read_bytes()
    path.write_bytes(data[:4096] + b'\xff' * (len(data) - 4096))


def foreign_with_a_log(path):
    """As its program left it in a crash. Opening it with SQLite would checkpoint it."""
    with closing(sqlite3.connect(path.with_name('live'), isolation_level=None)) as database:
        database.executescript('PRAGMA journal_mode = WAL; CREATE TABLE frames (id);')
        for suffix in ('', '-wal'):
            data = path.with_name(f'live{suffix}').read_bytes()
            path.with_name(path.name + suffix).write_bytes(data)


@pytest.mark.parametrize(
    ('make', 'message'),
    [
        (ours_but('PRAGMA user_version = 2'), 'has format 2.*reads format 1. Upgrade'),
        (ours_but("UPDATE model SET vector_space = 'other'"), "'other'.*'colours'.*Move it away"),
        (ours_but('DROP TABLE frames'), 'is damaged: no such table.*Move it away'),
        (ours_but('DELETE FROM model'), 'is damaged'),
        (ours_but("UPDATE frames SET vector = x'01' WHERE id = 2"), 'is damaged'),
        (ours_but("UPDATE frames SET seen = 'noon'"), 'is damaged'),
        (lambda path: run_sql(path, 'CREATE TABLE frames (id)'), 'another program.*Move it away'),
        (foreign_with_a_log, 'another program'),
        (lambda path: path.write_text('my notes'), 'nor any SQLite database. Move it away'),
        (cut_short, 'is damaged.*Move it away'),
        (overwritten, 'is damaged.*Move it away'),
    ],
)
def test_a_file_that_cannot_be_trusted_is_refused_and_left_as_it_is(path, make, message):
    def folder():
        return {file: (file.read_bytes(), file.stat().st_mode) for file in path.parent.iterdir()}

    make(path)
    before = folder()
    with pytest.raises(StoreError, match=message) as caught:
        Store(path, 'colours')
    assert str(path) in str(caught.value)
    assert not caught.value.transient
    assert folder() == before


@pytest.mark.parametrize('make', [os.mkdir, os.mkfifo])
def test_what_is_no_file_is_refused(path, make):
    make(path)
    with pytest.raises(StoreError, match='not a regular file'):
        Store(path, 'colours')


def test_a_file_is_for_one_store_at_a_time(store, path):
    save(store, room(0), seen=1)
    with pytest.raises(StoreError, match=r'Another node.*its own recall\.path') as caught:
        Store(path, 'colours')
    assert caught.value.transient
    save(store, room(1), seen=2)
    store.close()
    with closing(Store(path, 'colours')) as second:
        assert times(second) == [1, 2]
