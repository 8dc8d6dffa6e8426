import random
import tracemalloc
from pathlib import Path

import pytest

from axvlm_ros.errors import BadRequestError, NoFrameError, StaleFrameError
from axvlm_ros.frames import decode
from axvlm_ros.replay import frame_at, is_bag
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.clocks import Clock, Entry
from axvlm_ros.replay.bags.parts import find_parts
from axvlm_ros.replay.bags.storage import IMAGE, Index, stream_of
from test.replay.recordings import (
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

ZERO = -START // 10**9
WRITERS = {
    'mcap': write_mcap,
    'mcap, a chunk a message': lambda path, messages: write_mcap(path, messages, chunk_size=1),
    'mcap, no chunks': lambda path, messages: write_mcap(path, messages, use_chunking=False),
    'ros1': write_ros1,
    'sqlite3': lambda path, messages: write_ros2(path, messages, 'SQLITE3'),
}


def camera(*times):
    return [('/camera', seconds) for seconds in times]


def other(*times, topic='/odd'):
    return [(topic, seconds) for seconds in times]


def busy(start, seconds):
    """A camera at 1 Hz, among 400 other messages a second."""
    ticks = range(seconds * 400)
    return [('/odd' if tick % 400 != 399 else '/camera', start + tick / 400) for tick in ticks]


def write(path, timeline, kind='mcap'):
    """The camera's nth frame is grey n."""
    levels, types = iter(range(256)), ROS1 if kind == 'ros1' else ROS2
    messages = [(t, s, grey(next(levels), types) if t == '/camera' else None) for t, s in timeline]
    return WRITERS[kind](path, messages)


def frames_by_part(timeline):
    clock = Clock()
    for number, (topic, seconds) in enumerate(timeline):
        clock.add(Entry(START + round(seconds * 1e9), topic, topic == '/camera', (0, 0, number)))
    clock.settle()
    return [part.frames for part in find_parts(clock.runs)]


@pytest.mark.parametrize('kind', WRITERS)
def test_each_part_opens_alone_and_the_whole_bag_keeps_its_times(kind, tmp_path, caplog):
    timeline = other(ZERO) + camera(1, 2, 3, 4, 1.5, 2.5, 3.5, 7200, 7201)
    path = write(tmp_path / 'drive', timeline, kind)
    with Bag(path) as bag:
        assert greys(bag) == [0, 4, 1, 5, 2, 6, 3, 7, 8]
        assert bag.locate('/camera', 1_700_007_201, 2.0) == 8
        assert bag.warnings == caplog.messages
        first, *lines = bag.warnings[0].split('\n  ')
    assert 'has 4 parts. Where their times overlap' in first
    assert [line.removeprefix(f"'{path}") for line in lines] == [
        "#1': 0 frames, 0.000 to 0.000 s",
        "#2': 4 frames, 1700000001.000 to 1700000004.000 s, after a jump forward by "
        '1,700,000,001.000 s',
        "#3': 3 frames, 1700000001.500 to 1700000003.500 s, after a jump back by 2.500 s",
        "#4': 2 frames, 1700007200.000 to 1700007201.000 s, after a jump forward by 7,196.500 s",
    ]
    for number, levels in {2: [0, 1, 2, 3], 3: [4, 5, 6], 4: [7, 8]}.items():
        assert is_bag(f'{path}#{number}')
        with Bag(Path(f'{path}#{number}')) as part:
            assert (greys(part), part.duration, part.warnings) == (levels, len(levels) - 1, [])
    assert decode(frame_at(f'{path}#3', None, 1.2, 2.0).message())[0, 0, 0] == 5


@pytest.mark.parametrize(
    ('timeline', 'frames'),
    [
        (other(ZERO, ZERO, ZERO + 0.1) + camera(0, 1), [0, 2]),
        (other(ZERO) + camera(ZERO + 90, ZERO + 91), [0, 2]),
        (camera(0, 1, 2) + other(ZERO) + camera(3, 4), [5, 0]),
        (camera(0, 1, 2, ZERO, 3, 4), [5, 1]),
        (camera(0, 1, 2, 10**9, 3, 4), [5, 1]),
        (camera(0, 1, 3600, 3601), [2, 2]),
        (camera(0, ZERO, ZERO + 1), [1, 2]),
        (camera(0, 1, 2) * 3, [3, 3, 3]),
        (camera(100, 101, 102, 0, 1), [3, 2]),
        (camera(*(n / 30 for n in [*range(90), *range(60, 120)])), [90, 60]),
        (camera(0, 4, 2, 1, 3, 8, 6, 5, 7, 12, 10, 9) * 2, [12, 12]),
        (busy(0, 4) + busy(0.3, 2) + busy(0, 3), [4, 2, 3]),
    ],
)
def test_a_jump_is_found(timeline, frames):
    assert frames_by_part(timeline) == frames


LATCHED = other(0, 1, 2, topic='/tf_static')
PYRAMID = (16, 8, 4, 2, 1, 3, 6, 5, 7, 12, 10, 9, 11, 14, 13, 15)
ORDINARY = {
    'a pause': camera(0, 1, 500, 501),
    'a simulation from zero': other(ZERO) + camera(ZERO, ZERO + 1),
    'a time-lapse': camera(0, 3600, 7200, 10_800),
    'one topic is late': [m for n in range(300) for m in camera(n) + other(n - 30)],
    'topic after topic': other(0, 3000) + camera(*range(0, 3000, 5)) + other(0, 1, topic='/b'),
    'latched long before': other(-7200) + camera(0, 1),
    'latched again in each file': LATCHED + camera(3, 4) + LATCHED + camera(5, 6) + LATCHED,
    'a late publisher on /tf': camera(5) + other(5.1, 5.2, 5.3, 3, 3.1) + camera(6),
    'B-frames': camera(0, 4, 1, 2, 3, 8, 5, 6, 7, 12, 9, 10, 11),
    'a pyramid of B-frames': camera(0, *(16 * group + n for group in range(3) for n in PYRAMID)),
    '/tf appended': busy(0, 4) + other(*(n / 400 for n in range(300))),
    '/tf appended twice': busy(0, 4) + other(*(n / 400 for n in range(600))) * 2,
    'the same time again': camera(1, 1, 1, 1, 2, 2),
}


@pytest.mark.parametrize('name', ORDINARY)
def test_ordinary_disorder_is_no_jump(name):
    assert len(frames_by_part(ORDINARY[name])) == 1


def test_transforms_that_were_appended_belong_to_the_part_before_them(tmp_path):
    transforms = Serialized('tf2_msgs/msg/TFMessage', b'\0\1\0\0\0\0\0\0')
    tf = [('/tf', n / 100, transforms) for n in range(300)]
    frames = [('/camera', seconds, grey(seconds)) for seconds in range(4)]
    appended = sorted(frames + tf, key=lambda message: message[1]) + tf[:280]
    with Bag(write_mcap(tmp_path / 'once', appended), sensors=True) as bag:
        assert (bag.warnings, bag.duration, len(bag.times('/tf'))) == ([], 3, 580)
    path = write_mcap(tmp_path / 'twice', appended * 2)
    with Bag(Path(f'{path}#2'), sensors=True) as part:
        assert (greys(part), len(part.times('/tf'))) == ([0, 1, 2, 3], 580)


def test_a_part_without_frames_is_not_said_to_mix_them(tmp_path):
    with Bag(write(tmp_path / 'drive', other(0, 1, 2, 3) + busy(0, 2))) as bag:
        [warning] = bag.warnings
    assert 'has 2 parts. Name a part' in warning


@pytest.mark.parametrize('seed', range(20))
def test_adding_messages_by_the_chunk_is_the_same_as_one_by_one(seed):
    rng = random.Random(seed)
    streams = {n: stream_of((), f'/{n}', 'a/B' if n else IMAGE, 'cdr') for n in range(4)}
    now, messages = START, []
    for offset in range(3000):
        now += rng.choices([10**7, -(10**9), -(10**10), 10**12], [1000, 1, 1, 1])[0]
        late = rng.choices([rng.randrange(10**8), 10**9, START, -(2**62)], [2000, 2, 1, 1])[0]
        messages.append((offset, now - late, rng.choices(range(5), [50, 900, 200, 9, 0.5])[0]))
    chunked, single = Index(Path(), 0, Clock()), Index(Path(), 0, Clock())
    for start in range(0, len(messages), 100):
        chunked.add_all(streams.get, 7, messages[start : start + 100])
        for offset, time, channel in messages[start : start + 100]:
            single.add(streams.get(channel), time, 7, offset)
        assert vars(chunked.clock) == vars(single.clock)
    assert vars(chunked) | {'clock': None} == vars(single) | {'clock': None}


def test_a_jump_between_split_files_is_found(tmp_path):
    for number, times in enumerate([(5, 6), (7, 8), (0, 1), (2, 3)]):
        write(tmp_path / f'drive_{number}.mcap', camera(*times))
    with Bag(Path(f'{tmp_path}#2')) as part:
        assert (part.start_ns, part.duration, greys(part)) == (START, 3, [0, 1, 0, 1])


def test_the_warning_stays_short_however_many_jumps_there_are(tmp_path):
    path = write(tmp_path / 'drive', camera(0, 1, 2) * 80)
    with Bag(path) as bag:
        [warning] = bag.warnings
    assert warning.count('\n') == 11
    assert warning.endswith(f"and 70 more, up to '{path}#80'")


def test_following_the_clock_takes_no_memory_for_each_message():
    clock = Clock()
    tracemalloc.start()
    for number in range(20_000):
        clock.add(Entry(number % 10_000 * 10**7, '/odd', False, (0, 0, number)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (len(clock.runs), peak < 200_000) == (2, True)


def test_a_refusal_points_to_the_parts(tmp_path):
    late = write(tmp_path / 'late', other(ZERO) + camera(0, 1))
    with pytest.raises(NoFrameError, match=r"first is at 1700000000.*such as '.*late#2'"):
        frame_at(late, None, 1, 2.0)
    early = write(tmp_path / 'early', camera(ZERO, 0, 1))
    with pytest.raises(StaleFrameError, match=r"such as '.*early#2'"):
        frame_at(early, None, 5, 2.0)
    for name, words in {
        'late#1': "(?s)has no frames.*late#2': 2 frames",
        'late#3': '(?s)There is no .*late#2',
        'late#0': 'There is no',
        f'{write(tmp_path / "steady", camera(0, 1)).name}#2': 'never jumps',
    }.items():
        with pytest.raises(BadRequestError, match=words):
            Bag(tmp_path / name)


def test_a_file_that_is_named_like_a_part_is_itself(tmp_path):
    write(tmp_path / 'drive', camera(0, 1, 2, 0, 1))
    with Bag(write(tmp_path / 'drive#2', camera(0))) as bag:
        assert greys(bag) == [0]


def test_a_part_has_the_static_transforms_that_were_sent_before_it(tmp_path):
    transforms = Serialized('tf2_msgs/msg/TFMessage', b'\0\1\0\0\0\0\0\0')
    messages = [(topic, ZERO, transforms) for topic in ('/tf_static', '/tf')]
    path = write_mcap(tmp_path / 'drive', [*messages, ('/camera', 0, grey(0))])
    with Bag(Path(f'{path}#2'), sensors=True) as part:
        assert (part.topics_of(transforms.message_type), part.duration) == (['/tf_static'], 0)


def test_a_cut_belongs_to_the_part_that_it_ends(tmp_path):
    path = write(tmp_path / 'drive', camera(0, 1, 2, 3, 4, 0, 1, 2), 'mcap, no chunks')
    path.write_bytes(path.read_bytes().partition(bytes([7] * 12))[0])
    with Bag(Path(f'{path}#1')) as first, Bag(Path(f'{path}#2')) as second:
        assert (first.is_truncated, second.is_truncated) == (False, True)
        assert first.locate('/camera', 1.5, 2.0) == 1
        with pytest.raises(NoFrameError, match=r'cut short at 1\.000 s'):
            second.locate('/camera', 1.5, 2.0)
