"""With `use_sim_time`, the node follows a /clock that the tests step."""

import math

import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float32, String

from axvlm_ros import Status
from test.pictures import BLUE, RED, plain
from test.ros.colour_server import CONFIDENCE, ENDLESS_QUESTION, description_of
from test.ros.robot import image, start_robot


class SimClock:
    """Plays the part of `ros2 bag play --clock`; between steps it is paused."""

    def __init__(self, robot):
        self._robot = robot
        self._publisher = robot.node.create_publisher(Clock, '/clock', 1)

    def go_to(self, seconds):
        """Return once the node's clock shows `seconds`."""

        def has_arrived():
            self._publisher.publish(Clock(clock=Time(sec=seconds)))
            return self._robot.node_time() == seconds

        self._robot.wait_for(has_arrived, f'the clock to show {seconds}')


@pytest.fixture
def robot(server):
    watch = {'watches': ['red'], 'watch.red.question': 'Is it red?', 'watch.red.period': 50}
    with start_robot({'model': server.url, 'use_sim_time': True, **watch}) as robot:
        yield robot


def wait_for_probability(robot, expected):
    robot.wait_for(
        lambda: (
            robot.latched(Float32, 'watch/red/probability') == pytest.approx(expected, nan_ok=True)
        ),
        f'the probability {expected}',
    )


def test_with_no_clock_frames_still_go_stale_and_diagnostics_say_why(robot):
    robot.camera().show(plain(RED)).stop()
    robot.wait_for_status(Status.STALE_FRAME)
    assert robot.diagnostic('clock', '--clock').level == DiagnosticStatus.WARN


def test_frames_age_on_the_clock_but_deadlines_run_in_a_pause(robot):
    clock = SimClock(robot)
    clock.go_to(100)
    robot.camera().send_last(image(plain(RED)))
    assert robot.ask(question=ENDLESS_QUESTION, timeout=0.2).status is Status.TIMEOUT
    answer = robot.ask()
    assert (answer.status, answer.frame_age) == (Status.OK, 0)
    clock.go_to(110)
    assert 'last sent a frame 10.0 s ago' in robot.ask().error


def test_a_loop_drops_the_frames_and_resets_watches_and_captions(robot):
    clock, camera = SimClock(robot), robot.camera()
    clock.go_to(100)
    camera.send_last(image(plain(RED)))
    wait_for_probability(robot, CONFIDENCE)
    captions = robot.subscribe(String, 'description')
    assert robot.set('caption_period', 50).successful
    robot.wait_for(lambda: captions, 'a caption')

    clock.go_to(5)
    robot.wait_for_status(Status.NO_FRAME)
    wait_for_probability(robot, math.nan)
    camera.message = image(plain(BLUE))  # `show` asks questions, which would interrupt the caption.
    wait_for_probability(robot, 1 - CONFIDENCE)
    robot.wait_for(lambda: len(captions) == 2, 'a caption after the jump')
    assert [each.data for each in captions] == [description_of('red'), description_of('blue')]
