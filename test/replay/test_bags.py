import os
import shutil
import sqlite3
import tempfile
import tracemalloc
from contextlib import closing, suppress

import numpy as np
import pytest
import zstandard
from mcap.writer import CompressionType, IndexType

from axvlm_ros.errors import BadFrameError, BadRequestError, NoFrameError, StaleFrameError, VlmError
from axvlm_ros.frames import decode
from axvlm_ros.replay import frame_at, is_bag
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.topics import choose_topic
from test.replay.recordings import (
    ROS1,
    drive,
    image,
    number_of,
    numbered,
    write_mcap,
    write_ros1,
    write_ros2,
)


def sqlite_file(path):
    return next(write_ros2(path, drive(), 'SQLITE3').glob('*.db3'))


def humble_sqlite(path):
    with closing(sqlite3.connect(sqlite_file(path))) as database:
        database.executescript('DROP TABLE message_definitions; DROP TABLE schema')
    return path


def with_metadata(path, change):
    metadata = write_ros2(path, drive()) / 'metadata.yaml'
    metadata.write_text(change(metadata.read_text()))
    return path


def split(path):
    path.mkdir()
    for part in range(20):
        write_mcap(path / f'drive_{part}.mcap', drive([part]))
    return path


def zipped(path):
    path.write_bytes(zstandard.compress(write_mcap(path, drive()).read_bytes()))
    return path


FILES = {
    'mcap, zstd': lambda path: write_mcap(path, drive()),
    'mcap, lz4': lambda path: write_mcap(path, drive(), compression=CompressionType.LZ4),
    'mcap, one chunk': lambda path: write_mcap(path, drive(), chunk_size=10**7),
    'mcap, no chunks': lambda path: write_mcap(path, drive(), use_chunking=False),
    'mcap, no index': lambda path: write_mcap(path, drive(), index_types=IndexType.NONE),
    'mcap, a chunk a message': lambda path: write_mcap(path, drive(), chunk_size=1),
    'mcap, ros1': lambda path: write_mcap(path, drive(types=ROS1), 'ros1'),
    'mcap, zipped whole': zipped,
    'ros1': lambda path: write_ros1(path, drive(types=ROS1)),
    'ros1, one chunk': lambda path: write_ros1(path, drive(types=ROS1), chunk_size=10**7),
    'ros1, lz4': lambda path: write_ros1(path, drive(types=ROS1), 'LZ4'),
    'ros1, bz2': lambda path: write_ros1(path, drive(types=ROS1), 'BZ2'),
    'sqlite3': sqlite_file,
}
OTHERS = {
    'mcap folder': lambda path: write_ros2(path, drive()),
    'its metadata.yaml': lambda path: write_ros2(path, drive()) / 'metadata.yaml',
    'zstd by file': lambda path: write_ros2(path, drive(), 'SQLITE3', 'FILE'),
    'zstd by message': lambda path: write_ros2(path, drive(), 'SQLITE3', 'MESSAGE'),
    'no type definitions': humble_sqlite,
    'no storage name': lambda path: with_metadata(path, lambda t: t.replace(': mcap', ": ''")),
    'empty metadata': lambda path: with_metadata(path, lambda _: ''),
    'split, no metadata': split,
    'out of order': lambda path: write_mcap(path, drive(reversed(range(20)))),
}


def numbers(bag):
    return [number_of(bag.frame('/camera', n)) for n in range(len(bag.times('/camera')))]


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob('*') if path.is_file()}


@pytest.mark.parametrize('kind', FILES | OTHERS)
def test_every_kind_of_bag_gives_the_same_frames_and_is_left_unchanged(kind, tmp_path):
    (tmp_path / 'plain').mkdir()
    written = (FILES | OTHERS)[kind](tmp_path / 'plain/drive.bag').relative_to(tmp_path / 'plain')
    path = (tmp_path / 'plain').rename(tmp_path / 'run #1? é') / written
    before = snapshot(tmp_path)
    assert is_bag(path)
    with Bag(path) as bag:
        assert (bag.topics, bag.duration, bag.warnings) == (['/camera'], 9.75, [])
        assert numbers(bag) == list(range(20))
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize('kind', FILES)
def test_a_cut_file_gives_what_is_whole_and_nothing_beyond(kind, tmp_path, caplog):
    path = FILES[kind](tmp_path / 'drive.bag')
    os.truncate(path, path.stat().st_size * 9 // 10)
    before = snapshot(tmp_path)
    with Bag(path) as bag:
        whole = numbers(bag)
        assert whole in [list(range(count)) for count in (14, 15, 16, 17, 18)]
        assert bag.locate('/camera', bag.duration, 2.0) == whole[-1]
        with pytest.raises(NoFrameError, match='cut short'):
            bag.locate('/camera', bag.duration + 0.1, 2.0)
    assert 'cut short' in caplog.text
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize('kind', ['mcap, zstd', 'mcap, no chunks', 'ros1', 'sqlite3'])
def test_damage_anywhere_gives_only_our_own_errors(kind, tmp_path):
    path = FILES[kind](tmp_path / 'drive.bag')
    sound = path.read_bytes()
    random = np.random.default_rng(0)
    opened = 0
    for at in np.geomspace(1, len(sound) - 1, 40).astype(int):
        for data in (sound[:at], sound[:at] + random.bytes(9) + sound[at + 9 :]):
            path.write_bytes(data)
            with suppress(VlmError):
                opened += decode(frame_at(path, None, 0.0, 2.0).message()).size > 0
    assert opened > 5


@pytest.mark.parametrize(
    ('change', 'error'),
    [
        ("messages SET timestamp = x'00' WHERE id = 20", NoFrameError),
        ("messages SET data = 'text' WHERE id = 20", BadFrameError),
        ("topics SET type = x'00'", BadRequestError),
    ],
)
def test_a_sqlite_value_of_the_wrong_type_is_damage(change, error, tmp_path):
    path = sqlite_file(tmp_path / 'bag')
    with closing(sqlite3.connect(path)) as database:
        database.executescript(f'UPDATE {change}')
    with pytest.raises(error):
        frame_at(path, None, 4.75, 2.0).message()


def test_a_cut_in_the_middle_of_a_split_bag_loses_only_its_own_stretch(tmp_path):
    os.truncate(split(tmp_path / 'drive') / 'drive_10.mcap', 64)
    with Bag(tmp_path / 'drive') as bag:
        assert numbers(bag) == [*range(10), *range(11, 20)]
        assert number_of(bag.frame('/camera', bag.locate('/camera', 6, 2.0))) == 11
        assert not bag.is_truncated
        for seconds in (5.3, 5.6):  # At 5.6 s the next file has begun, but has no frame yet.
            with pytest.raises(NoFrameError, match=r'cut short at 4\.750'):
                bag.locate('/camera', seconds, 2.0)


def test_no_time_is_counted_from_a_start_that_is_lost(tmp_path):
    os.truncate(split(tmp_path / 'drive') / 'drive_0.mcap', 64)
    with Bag(tmp_path / 'drive') as bag:
        assert numbers(bag) == list(range(1, 20))
        with pytest.raises(NoFrameError, match=r"drive_0.* cut short at the recording's start"):
            bag.locate('/camera', 6, 2.0)


def test_frames_still_in_the_write_ahead_log_are_read(tmp_path):
    crashed = tmp_path / 'crashed'
    with closing(sqlite3.connect(sqlite_file(tmp_path / 'drive'))) as database:
        database.executescript(
            'PRAGMA journal_mode = WAL; INSERT INTO messages (topic_id, timestamp, data) '
            'SELECT topic_id, timestamp + 10000000000, data FROM messages WHERE id = 2'
        )
        shutil.copytree(tmp_path / 'drive', crashed)
    with Bag(crashed) as bag:
        assert numbers(bag) == [*range(20), 0]


def test_a_ros1_bag_that_is_still_being_recorded_is_read(tmp_path):
    """Its open chunk has a length of zero, and no index follows."""
    path = FILES['ros1, one chunk'](tmp_path / 'drive.bag.active')
    data = path.read_bytes()
    chunk = 13 + 4096
    at = chunk + 4 + int.from_bytes(data[chunk : chunk + 4], 'little')
    length = int.from_bytes(data[at : at + 4], 'little')
    path.write_bytes(data[:at] + bytes(4) + data[at + 4 : at + 4 + length])
    with Bag(path) as bag:
        assert (numbers(bag), len(bag.warnings)) == (list(range(20)), 1)


def test_an_older_frame_never_stands_in_for_a_corrupt_chunk_with_no_index(tmp_path):
    options = {'compression': CompressionType.NONE, 'index_types': IndexType.NONE}
    path = write_mcap(tmp_path / 'drive', drive(), **options)
    path.write_bytes(path.read_bytes().replace(numbered(10).tobytes()[:50], bytes(50)))
    with Bag(path) as bag:
        assert numbers(bag) == [*range(9), *range(12, 20)]
        assert bag.warnings == [f"'{path}' is damaged at 4.250 s. Only what is whole is read."]
        assert [bag.locate('/camera', seconds, 2.0) for seconds in (4.25, 6.25)] == [8, 9]
        with pytest.raises(NoFrameError, match=r'damaged at 4\.250 s.* 5\.25 s is lost'):
            bag.locate('/camera', 5.25, 2.0)


def test_a_corrupt_chunk_spoils_only_its_own_frames(tmp_path):
    path = write_mcap(tmp_path / 'drive', drive(), compression=CompressionType.NONE)
    path.write_bytes(path.read_bytes().replace(numbered(10).tobytes()[:50], bytes(50)))
    assert number_of(frame_at(path, None, 9, 2.0)) == 17
    with pytest.raises(BadFrameError, match=r'5\.250 s is damaged.*checksum'):
        frame_at(path, None, 5.25, 2.0).message()


@pytest.mark.parametrize(
    ('seconds', 'number'), [(0, 0), (0.25, 0), (0.749999999, 0), (0.75, 1), (3, 5), (11.75, 19)]
)
def test_a_time_picks_the_newest_frame_at_or_before_it(seconds, number, tmp_path):
    assert number_of(frame_at(write_mcap(tmp_path / 'bag', drive()), None, seconds, 2.0)) == number


@pytest.mark.parametrize(
    ('seconds', 'error', 'words'),
    [
        (0, NoFrameError, 'first is at 5.250'),
        (8, StaleFrameError, '2.8 s old'),
        (1e30, VlmError, 'old'),
    ],
)
def test_a_time_with_no_fresh_frame_is_an_error(seconds, error, words, tmp_path):
    path = write_mcap(tmp_path / 'bag', [('/odd', 0, None), *drive([10, 19])])
    with pytest.raises(error, match=words):
        frame_at(path, None, seconds, 2.0)


PIXELS = {
    'rgb8': np.zeros((2, 2, 3), np.uint8),
    'mono8': np.zeros((2, 2), np.uint8),
    'mono16': np.zeros((2, 2), np.uint16),
    '16UC1': np.zeros((2, 2), np.uint16),
}


def rig(path, cameras):
    return write_mcap(path, [(t, 0, image(PIXELS[e], e)) for t, e in cameras.items()])


@pytest.mark.parametrize(
    ('cameras', 'wanted', 'chosen'),
    [
        ({'/a': 'mono8', '/b': 'rgb8', '/c': '16UC1'}, None, '/b'),
        ({'/a': '16UC1', '/b': 'mono8'}, None, '/b'),
        ({'/sensor_0/Depth_0/image': 'mono16', '/ir': 'mono8'}, None, '/ir'),
        ({'/a': 'rgb8', '/a/compressed': 'rgb8'}, None, '/a'),
        ({'/a/compressed': 'mono8', '/b': 'rgb8'}, 'a', '/a/compressed'),
    ],
)
def test_the_camera_is_chosen_where_only_one_can_be_meant(cameras, wanted, chosen, tmp_path):
    assert frame_at(rig(tmp_path / 'bag', cameras), wanted, 0, 2.0).topic == chosen


@pytest.mark.parametrize(
    ('cameras', 'wanted', 'words'),
    [
        ({'/a': 'rgb8', '/b': 'rgb8'}, None, r'--topic.*\n  /a \(colour\)\n  /b \(colour\)'),
        ({'/a': '16UC1', '/b': 'rgb8'}, '/a', r'/a is a depth topic.*\n  /b \(colour\)'),
        ({'/a': '16UC1'}, None, 'only depth'),
        ({'/a': 'mono8'}, '/b', r'no frames on /b.*\n  /a \(mono\)'),
    ],
)
def test_otherwise_the_cameras_are_listed(cameras, wanted, words, tmp_path):
    with pytest.raises(BadRequestError, match=words):
        frame_at(rig(tmp_path / 'bag', cameras), wanted, 0, 2.0)


def test_what_is_not_one_whole_recording_is_refused(tmp_path):
    (tmp_path / 'notes.mcap').write_text('hello')
    assert not is_bag(tmp_path)
    write_mcap(tmp_path / 'monday.mcap', [('/odd', 0, None)])
    write_mcap(tmp_path / 'tuesday.mcap', [])
    next(write_ros2(tmp_path / 'copied', drive()).glob('*.mcap')).unlink()
    for name, words in {
        'absent': 'no bag at',
        'notes.mcap': 'not a bag',
        'monday.mcap': 'no sensor_msgs Image',
        'tuesday.mcap': 'no whole message',
        'copied': 'copied.mcap, which is missing',
        '.': 'several recordings: monday.mcap, tuesday.mcap',
    }.items():
        with pytest.raises(BadRequestError, match=words), Bag(tmp_path / name) as bag:
            choose_topic(bag)


def test_unpacked_copies_are_removed(tmp_path, monkeypatch):
    path = zipped(tmp_path / 'bag')
    monkeypatch.setattr(tempfile, 'tempdir', str(tmp_path))
    with Bag(path):
        assert len(list(tmp_path.iterdir())) == 2
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize('write', [write_mcap, lambda path, m: write_ros2(path, m, 'SQLITE3')])
def test_a_long_bag_is_never_held_in_memory(write, tmp_path):
    path = write(tmp_path / 'bag', drive(range(250)))
    frame_at(path, None, 0, 2.0)
    tracemalloc.start()
    frame = frame_at(path, None, 100.25, 2.0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert number_of(frame) == 200
    assert peak < 25 * numbered(0).nbytes


@pytest.mark.parametrize(
    ('name', 'topic', 'shape'),
    [
        ('ctu_spot/raw.bag', None, (480, 640, 3)),
        ('ctu_spot/raw.bag', '/spot/camera/hand_mono/image', (171, 224, 3)),
        ('ctu_spot/compressed.bag', None, (480, 640, 3)),
        ('fiducials/aruco_images.bag', None, (960, 1280, 3)),
        ('fiducials/aruco_marker.bag', None, (720, 1280, 3)),
        ('rerun', '/image', (480, 640, 3)),
        ('ros2bag_tools/images.bag', None, (2, 2, 3)),
    ],
)
def test_real_bags_give_their_frames(name, topic, shape, test_data):
    assert decode(frame_at(test_data / name, topic, 1.0, 2.0).message()).shape == shape


@pytest.mark.parametrize(
    ('name', 'words'),
    [
        ('ctu_spot/compressedDepth.bag', 'only depth'),
        ('rerun', 'several cameras'),
        ('rosbags_rs/test_bag_mcap', '921600 bytes.*holds 30'),
        ('rosbags_rs/test_bag_sqlite3', '921600 bytes.*holds 30'),
    ],
)
def test_real_bags_without_a_usable_frame_say_why(name, words, test_data):
    with pytest.raises(VlmError, match=words):
        decode(frame_at(test_data / name, None, 4.0, 2.0).message())
