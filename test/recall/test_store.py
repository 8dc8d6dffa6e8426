import os
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from axvlm_ros.recall import store as store_module
from axvlm_ros.recall.file import StoreError
from axvlm_ros.recall.snapshot import Snapshot
from axvlm_ros.recall.store import Store
from test.recall.scenes import noise, room, save, times

ROOT = Path(__file__).parents[2]


def on_disk(path):
    return sum(file.stat().st_size for file in path.parent.iterdir())


def reopened(store):
    store.close()
    return closing(Store(store.path, 'colours'))


def test_a_snapshot_is_small_and_knows_the_size_that_was_published():
    snapshot = Snapshot.of(room(0, size=(720, 1280)), rotate=90)
    assert snapshot.size == (1278, 720)
    assert snapshot.picture().shape == (384, 216, 3)


@pytest.mark.parametrize(('limit', 'largest'), [(100_000, 64), (400_000, 200), (2_500_000, 384)])
def test_the_oldest_go_so_that_file_and_journal_stay_within_the_limit(store, path, limit, largest):
    """The journal lasts only for a commit, so it is measured through a second link to it."""
    sides = np.random.default_rng(0).integers(8, largest, 90, endpoint=True)
    peaks = []
    for number, side in enumerate(sides):
        before = path.stat().st_size
        journal = path.with_name('seen.db-journal')
        journal.touch()
        os.link(journal, path.with_name('kept'))
        save(store, noise(number, side), limit, seen=number)
        peaks.append(max(before, path.stat().st_size) + path.with_name('kept').stat().st_size)
        assert path.with_name('kept').stat().st_size
        path.with_name('kept').unlink()
    assert limit / 2 < max(peaks) <= limit
    assert 1 < len(store.index) < 90
    with reopened(store) as again:
        assert times(again) == times(store) == list(range(90 - len(store.index), 90))


def test_a_lowered_limit_shrinks_the_file_in_steps(store, path, monkeypatch):
    monkeypatch.setattr(store_module, '_STEP', 10)
    for number in range(60):
        save(store, noise(number, 96), seen=number)
    assert not store.shrink(200_000)
    assert times(store) == list(range(10, 60))
    while not store.shrink(200_000):
        pass
    assert 50_000 < on_disk(path) <= 100_000
    assert times(store)[-3:] == [57, 58, 59]
    for frame in store.index.entries['id'].tolist():
        snapshot, _ = store.read(frame)
        assert snapshot.jpeg == Snapshot.of(noise(int(snapshot.seen), 96)).jpeg


def test_a_frame_that_is_seen_again_is_the_last_to_go(store):
    first, second = save(store, noise(0), seen=0), save(store, noise(1), seen=1)
    for number in range(2, 40):
        assert store.see_again(first, number - 0.5)
        save(store, noise(number), 150_000, seen=number)
    assert not store.see_again(second, 40)
    with reopened(store) as again:
        assert again.read(first)[0].seen == 38.5


def test_the_oldest_is_the_first_saved_whatever_the_clock_said(store):
    for number in range(40):
        save(store, noise(number), 150_000, seen=100 - number)
    assert times(store)[0] == 61
    assert times(store)[-1] < 90


def test_a_picture_too_large_for_the_limit_is_refused_and_erases_nothing(store):
    save(store, room(0), 100_000, seen=1)
    with pytest.raises(StoreError, match=r'recall\.max_mb is 0\.1.*Raise it'):
        save(store, noise(0, 384), 100_000)
    with reopened(store) as again:
        assert times(again) == times(store) == [1]


def test_nothing_of_an_erased_picture_stays_in_the_folder(store, path):
    pictures = [noise(number, 16 + number * 37 % 100) for number in range(120)]
    for number, picture in enumerate(pictures):
        save(store, picture, 300_000, seen=number)
    data = b''.join(file.read_bytes() for file in path.parent.iterdir())
    jpegs = [Snapshot.of(picture).jpeg for picture in pictures]
    scans = [jpeg[jpeg.index(b'\xff\xda') + 14 :] for jpeg in jpegs]
    pieces = [[scan[at : at + 24] for at in range(0, len(scan) - 24, 100)] for scan in scans]
    found = [number for number in range(120) if any(piece in data for piece in pieces[number])]
    assert found == times(store)
    assert len(found) < 60


def test_rewinding_marks_what_is_ahead_but_not_another_clocks_times(store):
    for seen in (5, 50, 1.8e9):
        save(store, room(0), seen=seen)
    store.rewind(10)
    with reopened(store) as again:
        assert again.index.entries['rewound'].tolist() == [False, True, False]


def test_it_notices_when_another_program_erases_frames_or_the_file(store, path):
    frame = save(store, room(0), seen=1)
    save(store, room(1), seen=2)
    assert store.is_current()
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.execute('DELETE FROM frames WHERE seen < 2')
        assert database.execute('SELECT count(*) FROM pictures').fetchone() == (1,)
    with pytest.raises(StoreError, match='changed during the search'):
        store.read(frame)
    with reopened(store) as again:
        assert times(again) == [2]
        path.unlink()
        assert not again.is_current()


def test_after_kill_9_in_mid_write_every_frame_that_was_saved_is_whole(path):
    journal, start = path.with_name('seen.db-journal'), 0
    for _ in range(3):
        command = [sys.executable, '-m', 'test.recall.writer', path, str(start)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=ROOT) as child:
            try:
                saved = [child.stdout.readline() for _ in range(40)]
                while True:  # Until it is stopped inside a transaction.
                    if journal.exists():
                        child.send_signal(signal.SIGSTOP)
                        os.waitpid(child.pid, os.WUNTRACED)
                        if journal.exists():
                            break
                        child.send_signal(signal.SIGCONT)
                    assert child.poll() is None
            finally:
                child.kill()
            last = int([*saved, *child.stdout][-1])
        with closing(Store(path, 'colours')) as store:
            assert times(store) == list(range(last + 1 - len(store.index), last + 1))
            assert len(store.index) > 20
            for frame in store.index.entries['id'].tolist():
                snapshot, _ = store.read(frame)
                assert snapshot.jpeg == Snapshot.of(noise(int(snapshot.seen))).jpeg
        with closing(sqlite3.connect(path)) as database:
            assert database.execute('PRAGMA integrity_check').fetchall() == [('ok',)]
        start = last + 1
