import math
from contextlib import suppress

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from axvlm_ros.geometry import transforms
from axvlm_ros.geometry.time_cache import TransformError
from axvlm_ros.geometry.transforms import TransformBuffer
from test.geometry.messages import BODY_TO_OPTICAL, transform

SECOND = 10**9


def driving(times, duration=10.0):
    """A base that is as many metres along x as the time has seconds."""
    buffer = TransformBuffer(duration)
    for time in times:
        buffer.add(transform('odom', 'base', time, (time, 0, 0)))
    return buffer


def x_at(buffer, time):
    return buffer.lookup('odom', 'base', round(time * SECOND)).position[0]


class RandomForest:
    """Two trees of static and moving frames, whose messages come in any order."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        self.edges, messages = {}, []
        for child in range(2, 14):
            parent = 1 if child == 13 else random.choice([0, *range(2, child)])
            static = random.random() < 0.4
            times = [0] if static else np.sort(random.choice(6000, 25, replace=False)) / 1000 + 100
            positions = random.normal(0, 3, (len(times), 3))
            orientations = Rotation.from_quat(random.normal(size=(len(times), 4)))
            self.edges[f'f{child}'] = f'f{parent}', times, positions, orientations
            for sample in zip(times, positions, orientations.as_quat(), strict=True):
                messages.append((transform(f'f{parent}', f'f{child}', *sample), static))
        self.messages = [messages[index] for index in random.permutation(len(messages))]
        stamps = (random.uniform(99.9, 106.1, 100) * SECOND).astype(np.int64).tolist()
        self.queries = [
            (*(f'f{n}' for n in random.integers(14, size=2)), stamp) for stamp in stamps
        ]

    def lookups(self):
        buffer, poses = TransformBuffer(), [None] * len(self.queries)
        for message, static in self.messages:
            buffer.add(message, static)
        for index, query in enumerate(self.queries):
            with suppress(TransformError):
                poses[index] = buffer.lookup(*query)
        return poses

    def in_root(self, frame, time):
        if frame not in self.edges:
            return np.eye(4)
        parent, times, positions, orientations = self.edges[frame]
        position, orientation = positions[0], orientations[0]
        if len(times) > 1:  # Clamping spoils only what lies above the common ancestor.
            position = [np.interp(time, times, column) for column in positions.T]
            orientation = Slerp(times, orientations)(np.clip(time, times[0], times[-1]))
        return self.in_root(parent, time) @ matrix(position, orientation.as_quat())


def matrix(position, orientation):
    rotation = Rotation.from_quat(orientation).as_matrix()
    return np.vstack([np.column_stack([rotation, position]), [0, 0, 0, 1]])


@pytest.mark.parametrize('seed', range(3))
def test_lookups_match_scipy(seed):
    forest = RandomForest(seed)
    found = [pair for pair in zip(forest.queries, forest.lookups(), strict=True) if pair[1]]
    assert len(found) > 50
    for (target, source, stamp), pose in found:
        above, below = (forest.in_root(frame, stamp / SECOND) for frame in (target, source))
        expected = np.linalg.solve(above, below)
        assert pose.frame_id == target
        np.testing.assert_allclose(matrix(pose.position, pose.orientation), expected, atol=1e-7)
        np.testing.assert_allclose(pose.apply((1, 2, 3)), (expected @ [1, 2, 3, 1])[:3], atol=1e-6)


@pytest.mark.parametrize('seed', range(3))
def test_lookups_and_refusals_match_tf2(seed, ros_reference):
    forest = RandomForest(seed)
    poses, expected = forest.lookups(), ros_reference('lookups', forest.messages, forest.queries)
    assert [pose is None for pose in poses] == [each is None for each in expected]
    assert 10 < poses.count(None) < 50
    for pose, reference in zip(poses, expected, strict=True):
        if pose:
            ours = matrix(pose.position, pose.orientation)
            np.testing.assert_allclose(ours, matrix(*reference), atol=1e-6)


@pytest.mark.parametrize(
    ('time', 'reason'),
    [
        (6.004, "0.004 s after the newest 'odom' -> 'base'"),
        (4.5, "0.500 s before the oldest 'odom' -> 'base'"),
        (0, 'moves, and the stamp is 0'),
    ],
)
def test_nothing_is_extrapolated(time, reason):
    buffer = driving([5, 6])
    assert [x_at(buffer, each) for each in (5, 5.25, 6)] == [5, 5.25, 6]
    with pytest.raises(TransformError, match=reason):
        x_at(buffer, time)


def test_a_long_silence_is_not_bridged_even_in_a_bag():
    buffer = driving([1, 10, 40], math.inf)
    assert x_at(buffer, 4) == pytest.approx(4)
    with pytest.raises(TransformError, match=r'gap of 30\.0 s'):
        x_at(buffer, 20)


def test_a_slow_and_post_dated_localiser_serves_fast_odometry():
    buffer = driving(np.arange(100, 130, 0.02), duration=2)
    for time in range(100, 131, 5):
        buffer.add(transform('map', 'odom', time + 0.5, (0, time + 0.5, 0)))
    assert buffer.lookup('map', 'base', 129 * SECOND).position == pytest.approx((129, 129, 0))


def test_a_stalled_localiser_does_not_stop_lookups_below_it():
    buffer = driving([5, 6])
    buffer.add(transform('map', 'odom', 1))
    assert x_at(buffer, 5.5) == 5.5
    with pytest.raises(TransformError, match=r"4\.500 s after the newest 'map' -> 'odom'"):
        buffer.lookup('map', 'base', round(5.5 * SECOND))


def test_a_repeated_stamp_replaces_the_earlier_transform():
    buffer = driving([1, 2, 3])
    buffer.add(transform('odom', 'base', 2, (9, 0, 0)))
    assert [x_at(buffer, time) for time in (1.5, 2, 2.5)] == [5, 9, 6]


def test_one_stamp_from_the_future_does_not_shut_out_the_rest():
    assert x_at(driving([1, 2, 1.7e9, 3, 4]), 3.5) == 3.5


def test_a_frame_follows_the_parent_that_it_had_at_the_stamp():
    buffer = TransformBuffer()
    buffer.add(transform('map', 'dock', 0, (10, 0, 0)), static=True)
    for parent, time in [('dock', 1), ('dock', 2), ('map', 3), ('map', 4)]:
        buffer.add(transform(parent, 'drone', time, (1, 0, 0)))
    assert buffer.lookup('map', 'drone', round(1.5 * SECOND)).position == (11, 0, 0)
    assert buffer.lookup('map', 'drone', round(3.5 * SECOND)).position == (1, 0, 0)
    with pytest.raises(TransformError, match="takes over from the parent 'dock'"):
        buffer.lookup('map', 'drone', round(2.5 * SECOND))


def test_a_frame_is_static_or_moving_as_it_was_last_published():
    buffer = driving([1, 2])
    buffer.add(transform('/odom', '/base', 0, (7, 0, 0)), static=True)
    assert x_at(buffer, 0) == x_at(buffer, 99) == 7
    assert buffer.lookup('/odom', '/base', 0).frame_id == 'odom'
    buffer.add(transform('odom', 'base', 3, (3, 0, 0)))
    assert x_at(buffer, 3) == 3


@pytest.mark.parametrize(
    ('message', 'reason'),
    [
        (transform('odom', 'base', 2, (math.nan, 0, 0)), 'translation is not finite'),
        (transform('odom', 'base', 2, (math.inf, 0, 0)), 'translation is not finite'),
        (transform('odom', 'base', 2, orientation=(0, 0, 0, 0)), 'length 0, not 1'),
        (transform('odom', 'base', 2, orientation=(0, 0, 1, 1)), 'length 1.41, not 1'),
        (transform('odom', 'base', 2, orientation=(0, 0, math.nan, 1)), 'length nan'),
        (transform('base', 'base', 2), "its parent is 'base'"),
        (transform('', 'base', 2), "its parent is ''"),
    ],
)
def test_an_invalid_transform_is_left_out_and_named(message, reason):
    buffer = driving([1])
    buffer.add(message)
    with pytest.raises(TransformError, match=reason):
        x_at(buffer, 2)
    buffer.add(transform('odom', 'base', 3, (3, 0, 0)))
    assert x_at(buffer, 2) == 2


def test_a_rounded_quaternion_does_not_stretch_points():
    buffer = TransformBuffer()
    buffer.add(transform('a', 'b', orientation=(0, 0, 0.71, 0.71)), static=True)
    assert buffer.lookup('a', 'b', 0).apply((100, 0, 0)) == pytest.approx((0, 100, 0), abs=1e-9)


@pytest.mark.parametrize(
    ('target', 'reason'),
    [
        ('odon', "TF has no frame 'odon'.* Did you mean 'odom'"),
        ('room', "separate trees, under 'odom' and 'earth'"),
        ('hen', 'TF has a loop'),
        ('', 'name is empty'),
    ],
)
def test_a_failed_lookup_says_why(target, reason):
    buffer = driving([1])
    for parent, child in [('earth', 'room'), ('hen', 'egg'), ('egg', 'hen')]:
        buffer.add(transform(parent, child), static=True)
    with pytest.raises(TransformError, match=reason):
        buffer.lookup(target, 'base', SECOND)


def test_history_is_bounded_by_the_duration():
    buffer = driving(np.arange(1, 60, 0.05))
    assert x_at(buffer, 50) == pytest.approx(50)
    with pytest.raises(TransformError, match='before the oldest'):
        x_at(buffer, 48)


def test_a_bag_past_the_limit_is_thinned_evenly(monkeypatch):
    monkeypatch.setattr(transforms, 'MAX_SAMPLES', 500)
    buffer = TransformBuffer(math.inf)
    for time in np.arange(1000, 11_001) / 1000:
        buffer.add(transform('odom', 'base', time, (math.sin(time), 0, 0)))
    assert len(buffer._moving['base']) <= 500
    times = np.linspace(1, 11, 77)
    np.testing.assert_allclose([x_at(buffer, time) for time in times], np.sin(times), atol=0.002)


def test_a_tracker_of_endless_frames_does_not_push_out_the_robot(monkeypatch):
    monkeypatch.setattr(transforms, 'MAX_FRAMES', 10)
    buffer = TransformBuffer()
    buffer.add(transform('base', 'camera', 0, (1, 0, 0)), static=True)
    for time in range(1, 50):
        buffer.add(transform('odom', 'base', time, (time, 0, 0)))
        buffer.add(transform('odom', f'person{time}', time))
        buffer.add(transform('odom', f'tag{time}'), static=True)
    assert buffer.lookup('odom', 'camera', 45 * SECOND).position == (46, 0, 0)
    with pytest.raises(TransformError, match="no frame 'person1'"):
        buffer.lookup('odom', 'person1', SECOND)
    with pytest.raises(TransformError, match='10 static frames already'):
        buffer.lookup('odom', 'tag49', SECOND)


def test_a_body_frame_is_told_by_the_optical_frame_under_it():
    buffer = TransformBuffer()
    buffer.add(transform('camera_link', 'color', 0, (0, 0.015, 0), (0.004, 0, 0, 1)), True)
    buffer.add(transform('color', 'color_optical', orientation=BODY_TO_OPTICAL), True)
    buffer.add(transform('camera_link', 'lens', orientation=BODY_TO_OPTICAL), True)
    buffer.add(transform('lens', 'depth_optical', 0, (0.02, 0, 0)), True)
    assert buffer.optical_frame_under('camera_link') == 'color_optical'
    assert not any(map(buffer.optical_frame_under, ['color_optical', 'lens', 'unknown']))
