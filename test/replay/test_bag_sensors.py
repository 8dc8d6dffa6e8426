import math
import re

import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from axvlm_ros.errors import BadRequestError
from axvlm_ros.geometry.depth import DepthImage
from test.replay.commands import axvlm
from test.replay.patches import Robot, expected_position, find
from test.replay.recordings import ROS1, ROS2, write_mcap, write_ros1, write_ros2

DEPTH = ('--depth-topic', '/camera/depth')


def split(path):
    """The static transform and CameraInfo are in the first file only."""
    path.mkdir()
    for number in range(3):
        messages = [each for each in Robot().drive() if each[1] // 2 == number]
        write_mcap(path / f'bag_{number}.mcap', messages)
    return path


FORMATS = {
    'mcap': lambda path: write_mcap(path, Robot().drive()),
    'mcap of ROS 1': lambda path: write_mcap(path, Robot(ROS1).drive(), 'ros1'),
    'sqlite3': lambda path: write_ros2(path, Robot().drive(), 'SQLITE3'),
    'zstd by message': lambda path: write_ros2(path, Robot().drive(), 'SQLITE3', 'MESSAGE'),
    'ROS 1': lambda path: write_ros1(path, Robot(ROS1).drive(), 'LZ4'),
    'split': split,
}


def at(seconds, **changes):
    return pytest.approx(expected_position(seconds) | changes, abs=0.02)


def without(*names):
    return [each for each in Robot().drive() if not each[0].endswith(names)]


@pytest.mark.parametrize('write', FORMATS.values(), ids=FORMATS)
def test_every_format_gives_the_point_of_the_map(write, finder, tmp_path):
    [row], said = find(write(tmp_path / 'bag'), 'red', *DEPTH)
    assert row['position'] == at(3)
    assert row['bearing'] == pytest.approx(math.atan2(0.8, 2), abs=0.01)
    assert row['distance'] == pytest.approx(math.hypot(0.8, 0.2, 2), abs=0.02)
    assert said.endswith('from the cache.\n')


def test_the_line_gives_all_that_is_known(finder, tmp_path):
    ended = axvlm('find', write_mcap(tmp_path / 'bag', Robot().drive()), 'red', *DEPTH)
    assert re.search(
        r'22 degrees left, 2.1\d m away, \(15.00, 0.8\d, 0.7\d\) in map$', ended.stdout
    )


def test_the_parameters_name_the_topics_and_the_frame(finder, tmp_path):
    messages = [(topic.replace('camera_info', 'lens'), *rest) for topic, *rest in Robot().drive()]
    bag = write_mcap(tmp_path / 'bag', messages)
    (parameters := tmp_path / 'robot.yaml').write_text(
        'vlm: {ros__parameters: {fixed_frame: base_link, camera.front: '
        '{info_topic: camera/lens, depth_topic: camera/depth}}}'
    )
    [row], _ = find(bag, 'red', '--at', 3.2, '--params-file', parameters)
    assert row['position'] == at(3, frame_id='base_link', x=2)
    assert 'camera.front.info_topic in --params-file to one of: /camera/lens' in find(bag, 'red')[1]


@pytest.mark.parametrize(
    ('messages', 'options', 'known', 'words'),
    [
        (
            without(),
            (),
            ['bearing'],
            'with --depth-topic, or `depth_topic:` in a spec: /camera/dep',
        ),
        (without('depth'), (), ['bearing'], 'The bag has no depth images'),
        (without('info'), DEPTH, [], 'no CameraInfo on /camera/camera_info'),
        (
            without('info', 'depth', 'tf', 'tf_static'),
            (),
            [],
            'no bearings, distances or positions',
        ),
    ],
)
def test_what_is_missing_is_null_and_one_line(messages, options, known, words, finder, tmp_path):
    [row], said = find(write_mcap(tmp_path / 'bag', messages), 'red', '--at', 3, *options)
    assert [key for key in ('bearing', 'distance', 'position') if row[key] is not None] == known
    assert words in said
    assert said.count('\n') == 1


@pytest.mark.parametrize('lost', [('tf',), ('tf_static',), ('tf', 'tf_static')])
def test_with_no_transform_a_position_stays_in_the_cameras_frame(lost, finder, tmp_path):
    [row], said = find(write_mcap(tmp_path / 'bag', without(*lost)), 'red', '--at', 3, *DEPTH)
    assert row['position'] == at(3, frame_id='optical', x=-0.8, y=-0.2, z=2)
    assert said.count('\n') == 1


def test_depth_of_another_moment_is_not_used(finder, tmp_path):
    messages = [each for each in Robot().drive() if each[:2] != ('/camera/depth', 3.3)]
    [row], said = find(write_mcap(tmp_path / 'bag', messages), 'red', *DEPTH)
    assert (row['distance'], row['position']) == (None, None)
    assert 'stamped 0.500 s from the frame' in said


@pytest.mark.parametrize('topic', ['/camera/image', '/nowhere'])
def test_a_depth_topic_that_is_none_is_refused_with_the_candidates(topic, finder, tmp_path):
    with pytest.raises(BadRequestError, match=f'no depth on {topic}.*: /camera/depth'):
        find(write_mcap(tmp_path / 'bag', Robot().drive()), 'red', '--depth-topic', topic)


def test_two_robots_transforms_are_never_mixed(finder, tmp_path):
    robots = [Robot(namespace='/a'), Robot(namespace='/ab', start=50), Robot(start=90)]
    bag = write_mcap(tmp_path / 'bag', [each for robot in robots for each in robot.drive()])
    for name, x in {'/a': 15, '/ab': 55, '': 95}.items():
        topics = ('--topic', f'{name}/camera/image', '--depth-topic', f'{name}/camera/depth')
        assert find(bag, 'red', *topics)[0][0]['position'] == at(3, x=x)


def test_the_only_transforms_count_in_any_namespace(finder, tmp_path):
    messages = [(topic.replace('/tf', '/base/tf'), *rest) for topic, *rest in Robot().drive()]
    assert find(write_mcap(tmp_path / 'bag', messages), 'red', *DEPTH)[0][0]['position'] == at(3)


def test_a_static_transform_counts_from_when_it_was_sent(finder, tmp_path):
    messages = [*Robot().drive(seen_at=(1, 4)), Robot().mount(2, height=1.5)]
    rows, _ = find(write_mcap(tmp_path / 'bag', messages), 'red', *DEPTH)
    assert [row['position'] for row in rows] == [at(1), at(4, z=1.7)]


def test_depth_is_decoded_only_for_frames_with_sightings(finder, tmp_path, monkeypatch):
    decoded = []
    real = DepthImage.metres
    monkeypatch.setattr(DepthImage, 'metres', lambda self: decoded.append(1) or real(self))
    find(write_mcap(tmp_path / 'bag', Robot().drive()), 'red', 'blue', *DEPTH)
    assert decoded == [1]


def test_a_real_robots_compressed_depth_gives_its_raw_depths_distance(finder, test_data, tmp_path):
    def first(name):
        with AnyReader([test_data / 'ctu_spot' / name]) as reader:
            connection, _, data = next(reader.messages())
            return reader.deserialize(data, connection.msgtype)

    raw, packed, robot = first('raw.bag'), first('compressedDepth.bag'), Robot()
    metres = raw.data.view('<u2').reshape(240, 424) / 1000
    picture = np.full((240, 424, 3), 120, np.uint8)
    picture[200:220, 220:240] = (220, 20, 20)
    colour, info = robot.image('image', 0, picture), robot.info()
    info[2].width, info[2].height = 424, 240
    info[2].k[[0, 2, 4, 5]] = 1e4, 230, 1e4, 210
    depth = ROS2.types['sensor_msgs/msg/CompressedImage'](
        colour[2].header, packed.format, packed.data
    )
    bag = write_mcap(tmp_path / 'bag', [colour, info, ('/camera/depth/compressedDepth', 0, depth)])
    [row], _ = find(bag, 'red', *DEPTH)
    seen = metres[200:220, 220:240]
    assert row['distance'] == pytest.approx(np.median(seen[seen > 0]), rel=0.05)
