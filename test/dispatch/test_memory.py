"""What is recorded, and when."""

import numpy as np
import pytest

from axvlm_ros.dispatch.feeds import Feeds
from axvlm_ros.errors import ModelError
from test.dispatch.fakes import Rig, message_of
from test.recall.robot import Robot
from test.recall.scenes import BLUE, RED, room


@pytest.fixture
def robot(tmp_path):
    return Robot(tmp_path / 'seen.db')


def test_without_a_path_nothing_is_encoded_and_there_is_no_diagnostic():
    rig = Rig()
    rig.show(0.5)
    rig.run_for(3)
    assert rig.vlm.finder.encoded == 0
    assert 'recall' not in rig.health


def test_the_path_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv('HOME', str(tmp_path))
    robot = Robot('~/robot/seen.db')
    robot.look(room(0, RED))
    assert (tmp_path / 'robot' / 'seen.db').exists()
    assert robot.health['recall'].values['frames'] == 1


@pytest.mark.parametrize('period', [0.2, 1.0, 2.5])
def test_a_changing_scene_is_saved_once_a_period(tmp_path, period):
    robot = Robot(tmp_path / 'seen.db', {'recall.period': period})
    for number in range(60):
        robot.look(room(number), 0.1)
    assert robot.saved() == pytest.approx(np.arange(100.1, 105.55, period))


def test_each_camera_is_recorded(tmp_path):
    robot = Robot(tmp_path / 'seen.db', {'cameras': ['front', 'rear']})
    robot.look(room(0, RED), 0)
    robot.look(room(1, BLUE), 3, camera='rear')
    assert [robot.sightings(thing)[0].camera for thing in ('red', 'blue')] == ['front', 'rear']
    assert len(robot.saved()) == 2


def test_sensor_noise_is_no_change_and_costs_no_encoding_but_a_small_thing_is(robot):
    random = np.random.default_rng(0)
    for _ in range(6):
        noisy = room(0, size=(640, 480)) + random.normal(0, 8, (480, 640, 3))
        robot.look(noisy.clip(0, 255).astype(np.uint8), 1)
    assert (robot.finder.encoded, len(robot.saved())) == (1, 1)
    robot.look(room(0, RED, (100, 100, 12, 12), size=(640, 480)))
    assert (robot.finder.encoded, len(robot.saved())) == (2, 2)


def test_a_robot_that_keeps_looking_last_saw_it_now_even_after_a_restart(tmp_path):
    parameters = {'cameras': ['front', 'rear']}
    robot = Robot(tmp_path / 'seen.db', parameters)
    robot.look(room(0, RED))
    robot.look(room(1, RED), camera='rear')
    robot.look(room(2), 30, camera='rear')
    robot.runtime.cleanup()
    robot = Robot(tmp_path / 'seen.db', parameters, now=robot.now)
    assert [each.camera for each in robot.sightings(within=2)] == ['front']
    assert [each.camera for each in robot.sightings(newest_first=True)] == ['front', 'rear']


@pytest.mark.parametrize('fault', ['silent', 'covered', 'garbled'])
def test_a_camera_that_cannot_see_saves_nothing_and_renews_nothing(robot, fault):
    robot.look(room(0, RED))
    if fault == 'silent':
        robot.showing.clear()
    elif fault == 'covered':
        robot.cover()
    else:
        robot.showing['front'].data = b'short'
    robot.run_for(10)
    [seen] = robot.saved()
    assert seen <= 102
    assert robot.sightings(within=7) == ()


def test_a_frame_that_was_stale_on_arrival_is_not_saved(robot):
    robot.runtime.receive('front', message_of(room(0, RED)), delay=5.0)
    robot.run_for(2)
    assert robot.saved() == []


@pytest.mark.parametrize('lag', [0.0, 0.35])
def test_the_viewpoint_is_the_pose_at_the_frames_stamp_even_if_tf_trails(robot, lag):
    robot.route, robot.tf_lag = lambda time: 2 * (time - 100), lag
    robot.look(room(0), 1)
    robot.look(room(1, RED), 1)
    robot.look(room(2), 3)
    [sighting] = robot.sightings()
    assert (sighting.header.stamp.sec, sighting.header.stamp.nanosec) == (101, 10**8)
    assert sighting.viewpoint.frame_id == 'map'
    assert sighting.viewpoint.position == pytest.approx((2.2, 2.0, 0.0))
    assert robot.recall_health == 'OK: Recording.'


def test_without_tf_there_is_no_viewpoint_and_health_says_why(robot):
    class NoTf(Feeds):
        def advice(self, camera):
            return {'viewpoint': 'Install tf2_msgs.'}

    robot.runtime.feeds = NoTf()
    robot.look(room(0, RED))
    assert robot.sightings()[0].viewpoint is None
    assert robot.recall_health.startswith('WARN: Recording without viewpoints. Install tf2_msgs.')
    assert 'base_link' in robot.recall_health


def test_an_unchanged_scene_gets_a_viewpoint_once_there_is_one(robot):
    robot.look(room(0, RED))
    robot.route = lambda time: 7.0
    robot.run_for(3)
    assert robot.finder.encoded == 1
    [sighting] = robot.sightings()
    assert sighting.viewpoint.position == (7.0, 2.0, 0.0)


def test_an_unchanged_scene_at_another_place_is_saved_again_without_encoding(robot):
    robot.route = lambda time: 0.0 if time < 103 else 10.0
    robot.look(room(0, RED), 6)
    assert (robot.finder.encoded, robot.saved('x')) == (1, [0.0, 10.0])


def test_questions_do_not_wait_for_recording_and_frames_do_not_queue_up(tmp_path):
    robot = Robot(tmp_path / 'seen.db', manual=True)
    robot.run_for(0.1)
    robot.memory_worker.finish_all()
    for number in range(10):
        robot.look(room(number), 1)
        assert robot.ask('Is it?', yes_no=True).ok
    assert len(robot.memory_worker.tasks) == 1
    for _ in range(3):
        robot.memory_worker.finish_all()
        robot.run_for(0.1)
    assert robot.saved() == pytest.approx([100.2, 109.2])


def test_health_tells_of_a_worker_that_is_still_loading_or_is_stuck(tmp_path):
    robot = Robot(tmp_path / 'seen.db', manual=True)
    robot.run_for(1)
    assert robot.recall_health.startswith('WARN: Loading the finder')
    robot.memory_worker.finish_all()
    robot.run_for(41)
    assert robot.recall_health.startswith('WARN: Recording is 40 s late.')


def test_requests_and_recording_take_turns(tmp_path):
    robot = Robot(tmp_path / 'seen.db', {'recall.period': 0.1}, manual=True)
    replies = []
    for number in range(20):  # Each task takes a second, and there is always more of both.
        replies.append(robot.send_recall())
        robot.look(room(number, RED), 1)
        robot.memory_worker.finish_one()
    assert len(robot.saved()) == sum(reply[0].ok for reply in replies if reply) == 10


def test_an_inactive_node_records_nothing(robot):
    robot.look(room(0))
    robot.runtime.deactivate()
    robot.look(room(1, RED))
    assert len(robot.saved()) == 1
    assert robot.recall_health.startswith('WARN: Not recording. The node is inactive.')
    robot.runtime.activate()
    robot.run_for(2)
    assert len(robot.sightings()) == 1


def test_a_finder_that_fails_is_an_error_until_it_works_again(robot, caplog):
    robot.finder.error = ModelError('The finder broke.')
    robot.look(room(0, RED), 4)
    assert robot.recall_health == 'ERROR: Not recording. The finder broke.'
    assert caplog.text.count('The finder broke.') == 1
    robot.finder.error = None
    robot.run_for(2)
    assert len(robot.sightings()) == 1
    assert not robot.recall_health.startswith('ERROR')
