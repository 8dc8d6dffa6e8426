"""Watches and captions, on simulated time that the tests step."""

import math

import pytest
from axvlm_interfaces.msg import Answer
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Bool, Float32, String

from axvlm_ros import Status
from axvlm_ros.ros.qos import LATCHED
from test.conftest import SMALL_MODEL
from test.pictures import CAT, COFFEE, RED, plain
from test.ros.robot import ENDLESS, QUICK, start_robot

PARAMETERS = {
    'model': SMALL_MODEL,
    'use_sim_time': True,
    'max_tokens': 4,
    'watches': ['cat', 'cup'],
    'watch.cat.question': 'Is there a cat?',
    'watch.cup.question': 'Is there a cup?',
    'watch.cat.on_above': 0.5,
    'watch.cat.off_below': 0.5,
    'watch.cup.on_above': 0.5,
    'watch.cup.off_below': 0.5,
}


class Bag:
    """Plays the part of `ros2 bag play --clock`; between steps it is paused."""

    def __init__(self, robot):
        self.robot, self.now = robot, 0
        self.camera = robot.camera()
        self.readings = robot.listen(Float32, 'watch/cat/probability')
        self._clock = robot.node.create_publisher(Clock, '/clock', 1)
        timer = robot.node.create_timer(0.05, self._publish)
        robot.tidy.callback(robot.node.destroy_publisher, self._clock)
        robot.tidy.callback(robot.node.destroy_timer, timer)

    def go_to(self, seconds):
        self.now = seconds
        self.robot.pause(0.3)

    def reading(self, seconds):
        """Step forward, and return the probability that the watch then publishes."""
        self.readings.clear()
        self.go_to(self.now + seconds)
        self.robot.wait_for(
            lambda: self.readings and not math.isnan(self.readings[-1].data), 'a reading'
        )
        return self.readings[-1].data

    def _publish(self):
        if self.now:
            self._clock.publish(Clock(clock=Time(sec=self.now)))


@pytest.fixture(scope='module')
def watching():
    with start_robot(PARAMETERS) as robot:
        yield robot


@pytest.fixture
def robot(watching):
    with watching.tidy:
        yield watching


@pytest.fixture
def bag(robot):
    """Paused at second 100, with a cat that the watches have seen."""
    bag = Bag(robot)
    bag.go_to(10_000)
    bag.go_to(99)
    bag.camera.show(CAT)
    bag.reading(1)
    robot.pause(0.3)
    return bag


def latched(robot, kind, topic):
    heard = robot.listen(kind, topic, LATCHED)
    robot.wait_for(lambda: heard, f'the latched value of {topic}')
    return heard[-1].data


def test_with_no_clock_frames_still_go_stale_and_diagnostics_say_why():
    with start_robot({**QUICK, 'use_sim_time': True, 'max_frame_age': 1}) as robot:
        robot.camera().show(plain(RED)).stop()
        robot.wait_for_status(Status.STALE_FRAME)
        assert robot.diagnosis('clock', '--clock').level == DiagnosticStatus.WARN


def test_watches_follow_the_scene_and_latch_for_late_subscribers(robot, bag):
    assert (latched(robot, Bool, 'watch/cat'), latched(robot, Bool, 'watch/cup')) == (True, False)
    bag.camera.show(COFFEE)
    assert bag.reading(1) == latched(robot, Float32, 'watch/cat/probability') < 0.5
    assert (latched(robot, Bool, 'watch/cat'), latched(robot, Bool, 'watch/cup')) == (False, True)


def test_watches_due_together_share_one_look(robot, bag):
    bag.camera.show(CAT[::-1])
    answers = robot.listen(Answer, 'answer')
    bag.reading(1)
    robot.wait_for(lambda: len(answers) == 2, 'both answers')
    first, second = (answer.usage for answer in answers)
    assert (first.encode_time, first.prefill_time) == (second.encode_time, second.prefill_time)
    assert first.encode_time > 0


def test_a_probability_between_the_thresholds_keeps_the_state(robot, bag):
    robot.override('watch.cat.off_below', 0, 0.5)
    bag.camera.show(COFFEE)
    assert bag.reading(1) < 0.5
    assert latched(robot, Bool, 'watch/cat') is True
    robot.set('watch.cat.off_below', 0.5)
    bag.reading(1)
    assert latched(robot, Bool, 'watch/cat') is False
    robot.override('watch.cat.on_above', 1, 0.5)
    bag.camera.show(CAT)
    assert bag.reading(1) > 0.5
    assert latched(robot, Bool, 'watch/cat') is False


def test_an_unchanged_scene_is_skipped_but_not_for_ever(robot, bag):
    robot.override('watch_refresh', 4, 10.0)
    bag.camera.show(CAT | 1)
    answers = robot.listen(Answer, 'answer')
    assert bag.reading(1) > 0.5
    assert not answers
    bag.reading(2)
    bag.reading(2)
    robot.wait_for(lambda: len(answers) == 2, 'a new look')


def test_a_stale_camera_gives_nan_and_a_diagnostic_never_no(robot, bag):
    robot.override('watch.cat.period', 1000, 1.0)  # Its recovery does not wait for that.
    bag.camera.stop()
    robot.pause(0.3)
    bag.go_to(110)
    robot.wait_for(lambda: math.isnan(bag.readings[-1].data), 'NaN')
    assert math.isnan(latched(robot, Float32, 'watch/cat/probability'))
    assert latched(robot, Bool, 'watch/cat') is True
    assert robot.diagnosis('watch cat', 'last sent').level == DiagnosticStatus.ERROR
    bag.camera.show(CAT)
    robot.wait_for(lambda: bag.readings[-1].data > 0.5, 'the watch to recover')


def test_a_watch_that_questions_crowd_out_gives_nan(robot, bag):
    robot.override('timeout', 0.5, 60.0)
    bag.camera.show(COFFEE)
    bag.readings.clear()
    bag.now += 1
    robot.ask(timeout=2.0, **ENDLESS)
    assert any(math.isnan(reading.data) for reading in bag.readings)


def test_in_a_pause_frames_do_not_age_but_deadlines_run(robot, bag):
    robot.override('max_frame_age', 0.2, 2.0)
    robot.pause(0.3)
    bag.camera.stop()
    assert robot.ask(timeout=0.6, **ENDLESS).status is Status.TIMEOUT
    answer = robot.ask()
    assert (answer.status, answer.frame_age) == (Status.OK, 0)


def test_a_loop_drops_the_frames_and_resets_watches_and_captions(robot, bag):
    captions = robot.listen(String, 'description')
    robot.override('watch.cat.off_below', 0, 0.5)
    robot.override('caption_period', 50, 0.0)
    robot.wait_for(lambda: len(captions) == 1, 'a caption')
    bag.camera.stop()
    robot.pause(0.3)
    bag.go_to(5)
    robot.wait_for_status(Status.NO_FRAME)
    assert math.isnan(latched(robot, Float32, 'watch/cat/probability'))
    bag.camera.show(COFFEE)
    bag.reading(1)
    assert latched(robot, Bool, 'watch/cat') is False
    robot.wait_for(lambda: len(captions) == 2, 'a caption after the jump')
