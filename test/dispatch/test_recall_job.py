import io
import math
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.dispatch.recall_job import RecallQuery
from axvlm_ros.dispatch.recall_summary import summarise
from axvlm_ros.engine import Roi, Sighting
from axvlm_ros.errors import Status
from test.dispatch.fakes import Rig
from test.recall.robot import Robot
from test.recall.scenes import RED, pose, room


@pytest.fixture
def robot(tmp_path):
    return Robot(tmp_path / 'seen.db')


@pytest.fixture
def busy(tmp_path):
    """Its memory's worker does nothing until the test says so."""
    return Robot(tmp_path / 'seen.db', {'queue_size': 2}, manual=True)


@pytest.mark.parametrize('rotate', [0, 90, 180, 270])
def test_the_roi_is_in_the_cameras_pixels_and_the_thumbnail_is_upright(tmp_path, rotate):
    robot = Robot(tmp_path / 'seen.db', {'camera.front.rotate': rotate})
    published = room(0, RED, (100, 60, 200, 120), size=(960, 540))
    robot.look(published)
    robot.runtime.change_settings({'camera.front.rotate': 0})
    [sighting] = robot.sightings()
    assert astuple(sighting.roi) == pytest.approx((100, 60, 200, 120), abs=5)
    thumbnail = Image.open(io.BytesIO(sighting.thumbnail))
    upright = Image.fromarray(published).rotate(-rotate, expand=True).resize(thumbnail.size)
    assert max(thumbnail.size) == 384
    assert np.abs(np.asarray(thumbnail, int) - upright).mean() < 3
    assert (sighting.label, sighting.header.frame_id) == ('red box', 'lens')


def test_count_is_three_unless_it_is_given(robot):
    for number in range(5):
        robot.look(room(number, RED, (40, 32, 16, 16)))
    assert [len(robot.sightings(count=count)) for count in (0, 1, 10)] == [3, 1, 5]


def test_within_counts_back_from_now_and_the_summary_tells_when_and_where(robot):
    robot.route = lambda time: 1.24
    robot.look(room(0, RED))
    robot.showing.clear()
    robot.now += 180
    assert robot.recall(within=200, newest_first=True).summary == (
        'A red box, last seen 3 minutes ago by the front camera from (1.2, 2.0) in map.'
    )
    assert len(robot.sightings(within=math.inf)) == 1
    nothing = robot.recall(within=120)
    assert (nothing.ok, nothing.sightings) == (True, ())
    assert nothing.summary == 'No red box is remembered from the last 2 minutes.'


@pytest.mark.parametrize('restart', [False, True])
def test_after_the_clock_went_back_old_frames_are_never_recent(robot, restart):
    robot.look(room(0, RED))
    if restart:
        robot.runtime.cleanup()
        robot = Robot(robot.path)
    robot.now = 95.0
    assert robot.sightings(within=1000) == ()
    robot.look(room(1), 10)  # The clock passes the old frame's time.
    assert robot.sightings(within=1000) == ()
    assert robot.recall().summary == (
        'A red box, seen before the clock was changed by the front camera.'
    )
    robot.look(room(2, RED))
    assert len(robot.sightings(within=1000)) == 1


def test_a_node_that_still_waits_for_simulated_time_does_not_take_it_for_a_jump(robot):
    robot.look(room(0, RED))
    robot.runtime.cleanup()
    robot = Robot(robot.path, now=None)
    robot.run_for(2, paused=True)
    robot.now = 105.0
    assert len(robot.sightings(within=10)) == 1


@pytest.mark.parametrize(
    ('fields', 'message'),
    [
        ({'thing': ' '}, 'name'),
        ({'thing': 'x' * 201}, '200'),
        ({'within': -1.0}, 'within is -1.0'),
        ({'within': math.nan}, 'within is nan'),
        ({'timeout': -1.0}, 'timeout is -1.0'),
        ({'timeout': math.nan}, 'timeout is nan'),
        ({'count': 11}, 'count is 11; give 1 to 10'),
    ],
)
def test_a_bad_request_is_refused_at_once(busy, fields, message):
    findings = busy.recall(**fields)
    assert findings.status is Status.BAD_REQUEST
    assert message in findings.error


def test_with_recall_off_the_error_names_the_parameter():
    replies = []
    Rig().runtime.recall(RecallQuery('cup'), replies.append)
    assert replies[0].status is Status.BAD_REQUEST
    assert 'recall.path' in replies[0].error


def test_queue_size_bounds_the_requests_that_wait(busy):
    replies = [busy.send_recall() for _ in range(4)]
    busy.memory_worker.finish_all()
    assert [reply.status for [reply] in replies] == [*[Status.OK] * 3, Status.BUSY]


def test_a_timeout_is_answered_once_and_without_waiting_for_the_worker(busy):
    replies = [busy.send_recall(timeout=1.0), busy.send_recall(timeout=1.0), busy.send_recall()]
    busy.run_for(1)
    assert list(map(len, replies)) == [1, 1, 0]
    busy.memory_worker.finish_all()
    assert [reply.status for [reply] in replies] == [Status.TIMEOUT, Status.TIMEOUT, Status.OK]


@pytest.mark.parametrize('transition', ['deactivate', 'cleanup'])
def test_stopping_the_node_cancels_each_request_once(busy, transition):
    replies = [busy.send_recall(), busy.send_recall()]
    getattr(busy.runtime, transition)()
    assert all(replies)
    busy.memory_worker.finish_all()
    assert [reply.status for [reply] in replies] == [Status.CANCELED] * 2
    assert busy.recall().status is Status.NOT_READY


@pytest.mark.parametrize(
    ('age', 'words'),
    [
        (1.4, 'just now'),
        (42.3, '42 seconds ago'),
        (60, '1 minute ago'),
        (100, '100 seconds ago'),
        (5400, '90 minutes ago'),
        (9 * 3600, '9 hours ago'),
        (3 * 86400, '3 days ago'),
        (-5, 'before the clock was changed'),
        (1.8e9, 'before the clock was changed'),
    ],
)
def test_the_summary_words_an_age(age, words):
    sighting = Sighting('apple', 1.0, Roi(), camera='arm', viewpoint=pose(-0.01, 3.36))
    assert summarise('Where is the apple?', [sighting] * 3, age, 0.0, False) == (
        f'An apple, seen {words} by the arm camera from (0.0, 3.4) in map. '
        'There are 2 more sightings.'
    )
