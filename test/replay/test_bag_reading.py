"""Reading a whole bag is linear: these count how often chunks are unpacked."""

from collections import Counter

import numpy as np
import pytest

from axvlm_ros.dispatch.settings import CameraSettings
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.cache import Cache
from axvlm_ros.replay.bags.chunks import ChunkReader
from axvlm_ros.replay.bags.sensor_topics import sensor_topics
from test.replay.recordings import ROS1, ROS2, Serialized, grey, image, write_mcap, write_ros1

COUNT = 120
WRITERS = {
    'one chunk': lambda path, drive: write_mcap(path, drive(ROS2), chunk_size=10**7),
    'many chunks': lambda path, drive: write_mcap(path, drive(ROS2), chunk_size=1000),
    'ros1': lambda path, drive: write_ros1(path, drive(ROS1), 'LZ4', chunk_size=1000),
}


@pytest.fixture
def unpacks(monkeypatch):
    counts, unpack = Counter(), ChunkReader._unpack

    def counted(reader, chunk, size):
        counts[reader, chunk] += 1
        return unpack(reader, chunk, size)

    monkeypatch.setattr(ChunkReader, '_unpack', counted)
    return counts


def interleaved(types):
    return [(topic, n / 10, grey(n, types)) for n in range(COUNT) for topic in ('/a', '/b')]


@pytest.mark.parametrize('kind', WRITERS)
@pytest.mark.parametrize('order', [list, sorted])
def test_two_topics_unpack_each_chunk_once_wherever_they_lie(kind, order, tmp_path, unpacks):
    with Bag(WRITERS[kind](tmp_path / 'bag', lambda types: order(interleaved(types)))) as bag:
        for seconds, topic, number in bag.timeline(bag.topics):
            assert bag.locate(topic, seconds, 2.0) == number
            assert not bag.frame(topic, number).damage
    # Opening unpacks a chunk that defines a topic; one chunk may end a topic and begin the next.
    assert unpacks.total() <= len(unpacks) + 2


@pytest.mark.parametrize('kind', WRITERS)
def test_two_readers_unpack_each_chunk_once_each(kind, tmp_path, unpacks):
    with Bag(WRITERS[kind](tmp_path / 'bag', interleaved)) as bag:
        for number in range(COUNT):
            assert not any(bag.frame('/a', n).damage for n in (number, (number + 50) % COUNT))
    assert unpacks.total() <= 2 * len(unpacks) + 1


def test_two_readers_in_different_files_do_not_displace_each_other(tmp_path, unpacks):
    for number in range(2):
        write_mcap(tmp_path / f'run_{number}.mcap', interleaved(ROS2)[number * COUNT :][:COUNT])
    with Bag(tmp_path) as bag:
        for number in range(COUNT // 2):
            assert not any(bag.frame('/a', n).damage for n in (number, number + COUNT // 2))
    assert unpacks.total() == 2


def test_the_seconds_of_depth_and_tf_around_each_frame_are_not_unpacked_again(tmp_path, unpacks):
    depth = image(np.zeros((2, 2), np.uint16), '16UC1')
    topics = {'/a': grey(0), '/depth': depth, '/tf': Serialized('tf2_msgs/msg/TFMessage', bytes(8))}
    messages = [(topic, n / 10, each) for n in range(COUNT) for topic, each in topics.items()]
    with Bag(write_mcap(tmp_path / 'bag', messages, chunk_size=200), sensors=True) as bag:
        found = sensor_topics(bag, 'front', CameraSettings(topic='/a'), '/depth')
        for number in range(COUNT):
            around = range(max(0, number - 40), min(number + 20, COUNT))
            read = [bag.frame('/a', number), *bag.frames(found.tf, around)]
            assert not any(each.damage for each in [*read, *bag.frames(found.depth, around)])
    assert len(unpacks) > 100
    assert max(unpacks.values()) <= 4


def test_a_damaged_chunk_is_unpacked_once_too(tmp_path, unpacks):
    path = WRITERS['one chunk'](tmp_path / 'bag', interleaved)
    data = bytearray(path.read_bytes())
    data[data.index(b'zstd') - 5] ^= 1
    path.write_bytes(data)
    with Bag(path) as bag:
        assert {each.damage for each in bag.frames('/a', range(COUNT))} == {
            'its chunk fails its checksum'
        }
    assert unpacks.total() == 1


def test_the_cache_is_bounded_in_count_and_in_bytes():
    cache, owner, reads = Cache(max_count=3, max_bytes=10), object(), []
    for key in ('a', 'b', 'c', 'a', 'd', 'a', 'b', 'x' * 9, 'b', 'a'):
        assert cache.get(owner, key, lambda k=key: reads.append(k) or k.encode()) == key.encode()
    assert reads == ['a', 'b', 'c', 'd', 'b', 'x' * 9, 'a']
