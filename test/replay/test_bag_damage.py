"""Checksums, indexes and limits. test_bags.py has the files that are cut."""

import bz2
import logging
import os
import shutil
import signal
import sqlite3
import struct
import subprocess
import sys
import tempfile
import tracemalloc
from contextlib import closing, suppress

import lz4.frame
import pytest
import zstandard

from axvlm_ros.errors import BadFrameError, BadRequestError, NoFrameError, VlmError
from axvlm_ros.frames import decode
from axvlm_ros.replay import frame_at
from axvlm_ros.replay.bags import copies, unpacking
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.scratch import scratch_folder
from benchmarks import mutate_bags
from benchmarks.bag_samples import CAMERAS, FORMATS
from benchmarks.mutation import FAULTS
from test.replay.recordings import (
    IMAGE,
    ROS1,
    ROS2,
    START,
    Serialized,
    grey,
    greys,
    write_mcap,
    write_ros1,
    write_ros2,
)


def drive(types=ROS2):
    """Grey 100 + n at n + 0.5 s."""
    for number in range(6):
        yield '/odd', number, None
        yield '/camera', number + 0.5, grey(100 + number, types)


def flipped(data, at, bit=0):
    return data[:at] + bytes([data[at] ^ 1 << bit]) + data[at + 1 :]


def shown(bag, seconds):
    return decode(bag.frame('/camera', bag.locate('/camera', seconds, 2.0)).message())[0, 0, 0]


@pytest.mark.parametrize('kind', ['mcap', 'ros1'])
def test_a_flipped_bit_in_an_index_never_gives_another_frame(kind, tmp_path, caplog):
    caplog.set_level(logging.ERROR)
    path = tmp_path / 'bag'
    if kind == 'mcap':
        sound = write_mcap(path, drive(), chunk_size=400).read_bytes()
        first, last = (struct.pack('<Q', START + n * 10**8) for n in (0, 55))
    else:
        sound = write_ros1(path, drive(ROS1), 'BZ2', chunk_size=2500).read_bytes()
        first, last = (struct.pack('<II', START // 10**9 + n, n * 10**8) for n in (0, 5))
    # Each side of the entries of the first message and of the last, wherever their times stand.
    marks = [at for at in range(len(sound)) if sound.startswith((first, last), at)]
    right = 0
    for at in sorted({mark + step for mark in marks for step in range(-16, 12)}):
        path.write_bytes(flipped(sound, at, at % 8))
        with suppress(VlmError), Bag(path) as bag:
            for number in range(6):
                with suppress(VlmError):
                    assert shown(bag, number + 0.501) == 100 + number
                    right += 1
    assert right > 100


def test_a_frame_that_its_index_has_moved_within_a_chunk_is_not_passed_over(tmp_path):
    path = write_mcap(tmp_path / 'bag', drive())
    true, later = (struct.pack('<Q', START + n * 10**8) for n in (25, 29))
    path.write_bytes(path.read_bytes().replace(true, later))
    with Bag(path) as bag:
        with pytest.raises(NoFrameError, match='index does not match'):
            bag.locate('/camera', 2.6, 2.0)
        assert bag.frame('/camera', 2).damage == 'its index points at another record'


def test_an_index_that_has_lost_a_topic_is_rebuilt_from_the_chunk(tmp_path):
    path = write_mcap(tmp_path / 'bag', drive())
    data = path.read_bytes()
    path.write_bytes(flipped(data, data.rindex(b'\7' + struct.pack('<Q', 6 + 6 * 16)), 7))
    with Bag(path) as bag:
        assert (greys(bag), bag.warnings) == (list(range(100, 106)), [])


def test_the_data_checksum_guards_messages_outside_chunks(tmp_path):
    path = write_mcap(tmp_path / 'bag', drive(), use_chunking=False, enable_data_crcs=True)
    data = path.read_bytes()
    path.write_bytes(flipped(data, data.index(bytes([103] * 12))))
    with Bag(path) as bag:
        assert bag.frame('/camera', 3).damage == 'its file fails its checksum'
        with pytest.raises(NoFrameError, match='fails its checksum'):
            bag.locate('/camera', 3.5, 2.0)


def test_a_summary_is_believed_only_if_its_checksum_holds(tmp_path):
    path = write_mcap(tmp_path / 'bag', drive(), use_chunking=False)
    data = path.read_bytes()
    for at in (data.index(b'/camera'), data.rindex(b'/camera')):
        path.write_bytes(flipped(data, at + 1))
        with Bag(path) as bag:
            assert (bag.topics, shown(bag, 3.5)) == (['/camera'], 103)


def test_a_compressed_file_that_fails_its_checksum_is_refused(tmp_path):
    plain = write_mcap(tmp_path / 'bag', drive(), use_chunking=False).read_bytes()
    data = zstandard.ZstdCompressor(write_checksum=True).compress(plain)
    (tmp_path / 'bag').write_bytes(data + bytes(100))
    assert frame_at(tmp_path / 'bag', None, 1.5, 2.0).seconds == 1.5
    (tmp_path / 'bag').write_bytes(flipped(data, len(data) - 1))
    with pytest.raises(BadRequestError, match=r'damaged.*checksum'):
        Bag(tmp_path / 'bag')


def test_an_lz4_chunk_with_no_crc_is_guarded_by_its_own_checksum(tmp_path):
    data = write_mcap(tmp_path / 'bag', drive(), use_chunking=False).read_bytes()
    records = data[8 : data.index(b'\x0f' + struct.pack('<Q', 4))]
    packed = lz4.frame.compress(records, content_checksum=True)
    (tmp_path / 'bag').write_bytes(one_chunk('lz4', len(records), packed))
    assert frame_at(tmp_path / 'bag', None, 1.5, 2.0).seconds == 1.5
    packed = flipped(packed, len(packed) - 1)
    (tmp_path / 'bag').write_bytes(one_chunk('lz4', len(records), packed))
    with pytest.raises(BadRequestError, match='is damaged'):
        Bag(tmp_path / 'bag')


def test_a_sqlite_time_that_its_index_contradicts_is_damage(tmp_path):
    [path] = write_ros2(tmp_path / 'bag', drive(), 'SQLITE3').glob('*.db3')
    true, later = (struct.pack('>Q', START + n * 10**8) for n in (25, 29))
    path.write_bytes(path.read_bytes().replace(true, later, 1))
    with pytest.raises(NoFrameError, match='different times'):
        frame_at(path, None, 2.6, 2.0)


def test_a_sqlite_view_is_no_table_of_messages(tmp_path):
    [path] = write_ros2(tmp_path / 'bag', drive(), 'SQLITE3').glob('*.db3')
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            'ALTER TABLE messages RENAME TO old; CREATE VIEW messages AS SELECT * FROM old'
        )
    with pytest.raises(BadRequestError, match='is damaged'):
        Bag(path)


def one_chunk(compression, size, data):
    name = struct.pack('<I', len(compression)) + compression.encode()
    body = struct.pack('<QQQI', 0, 0, size, 0) + name + struct.pack('<Q', len(data)) + data
    return b'\x89MCAP0\r\n\6' + struct.pack('<Q', len(body)) + body


BOMBS = {
    'zstd': lambda: zstandard.compress(bytes(10**7)) * 300,
    'lz4': lambda: lz4.frame.compress(bytes(10**7)) * 30,
    'bz2': lambda: bz2.compress(bytes(10**7)) * 300,
}


@pytest.mark.parametrize('compression', BOMBS)
def test_a_chunk_is_unpacked_no_further_than_it_declares(compression, tmp_path):
    bomb, path = BOMBS[compression](), tmp_path / 'bag'
    tracemalloc.start()
    for size, words in {
        1000: 'is damaged',
        3 * 10**9: '3,000 MB is over the limit of 1,000',
    }.items():
        path.write_bytes(one_chunk(compression, size, bomb))
        with pytest.raises(BadRequestError, match=words):
            Bag(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10**8


def test_a_message_is_unpacked_no_further_than_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, 'MAX_MESSAGE', 2 * 10**7)
    path = write_mcap(tmp_path / 'bag', [('/camera', 0, Serialized(IMAGE, BOMBS['zstd']()))])
    with Bag(path) as bag, pytest.raises(BadFrameError, match='over the limit of 20 MB'):
        bag.frame('/camera', 0).message()


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    (folder := tmp_path / 'tmp').mkdir()
    monkeypatch.setattr(tempfile, 'tempdir', str(folder))
    return folder


def test_a_compressed_file_cannot_fill_the_disk(tmp_path, temporary, monkeypatch):
    (path := tmp_path / 'bag').write_bytes(BOMBS['zstd']()[:10_000])
    monkeypatch.setattr(copies, 'ALLOWANCE', 10**7)
    with pytest.raises(BadRequestError, match=r'more than the 20 MB that is the limit.*zstd -d'):
        Bag(path)
    usage = shutil.disk_usage(tmp_path)._replace(free=10**7)
    monkeypatch.setattr(shutil, 'disk_usage', lambda _: usage)
    with pytest.raises(BadRequestError, match=r'more than the 9 MB.*Set TMPDIR'):
        Bag(path)
    assert not list(temporary.iterdir())


def test_the_next_run_removes_what_a_killed_one_left_and_nothing_else(temporary):
    code = (
        'import os, runpy, sys\n'
        "with runpy.run_path(sys.argv[1])['scratch_folder']() as folder:\n"
        "    (folder / 'copy').touch()\n"
        '    os.kill(os.getpid(), 9)'
    )
    (users := temporary / 'axvlm-results').mkdir()
    with scratch_folder() as in_use:
        command = [sys.executable, '-c', code, sys.modules[scratch_folder.__module__].__file__]
        for _ in range(2):
            killed = subprocess.run(command, env=os.environ | {'TMPDIR': str(temporary)})
            assert (killed.returncode, len(list(temporary.glob('*/copy')))) == (-signal.SIGKILL, 1)
        with scratch_folder() as new:
            assert set(temporary.iterdir()) == {users, in_use, new}


def test_seeded_mutations_give_no_fault_and_pass_no_checksum(caplog):
    caplog.set_level(logging.ERROR)
    cameras = [*CAMERAS, *['raw'] * len(FORMATS)]
    kinds = list(zip(FORMATS, cameras, strict=False))
    tally = mutate_bags.run(0, range(4 * len(kinds)), kinds)
    assert tally.details(*FAULTS, mutate_bags.MISSED) == []
    assert min(tally.counts[mutate_bags.SAME], tally.counts[mutate_bags.REFUSED]) > 5
