"""The examples and the shipped configs, run as the docs run them."""

import os
import runpy
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from axvlm_interfaces.action import AskStream
from py_trees.common import Status as TreeStatus
from rclpy.action import ActionClient
from std_msgs.msg import Bool

from axvlm_ros import Status
from test.backends.server.scripted import STALL, ScriptedServer, Whole
from test.pictures import BLUE, RED, plain
from test.ros.colour_server import description_of
from test.ros.robot import image, start_robot

ROOT = Path(__file__).parents[2]
TREE = 'behaviour_tree.py'


@contextmanager
def running(robot, example, *arguments):
    """Yields a function that waits for the example's end, and returns its output and its log."""
    environment = os.environ | {'ROS_DOMAIN_ID': str(robot.node.context.get_domain_id())}
    command = [sys.executable, ROOT / 'examples' / example, *arguments]
    pipes = {'stdout': subprocess.PIPE, 'stderr': subprocess.PIPE, 'text': True}
    with subprocess.Popen(command, env=environment, **pipes) as process:

        def finish():
            robot.wait_for(lambda: process.poll() is not None, example)
            output, log = process.communicate()
            assert process.returncode == 0, log
            return output.strip(), log

        try:
            yield finish
        finally:
            process.kill()


def output_of(robot, example):
    with running(robot, example) as finish:
        return finish()[0]


def why_the_tree_waits(robot):
    with running(robot, TREE) as finish:
        output, log = finish()
    assert output == 'wait'
    return log


def test_the_asynchronous_client_prints_a_description(robot):
    robot.camera().show(plain(RED))
    assert output_of(robot, 'async_client.py') == description_of('red')


def test_the_tree_branches_on_what_the_camera_shows(robot):
    camera = robot.camera().show(plain(BLUE))
    assert output_of(robot, TREE) == 'drive on'
    camera.show(plain(RED))
    assert 'The answer is yes.' in why_the_tree_waits(robot)


def test_the_tree_waits_on_a_bad_frame(robot):
    depth = image(plain(BLUE))
    depth.encoding = '16UC1'
    robot.camera().send(depth)
    answer = robot.ask()
    assert answer.status is Status.BAD_FRAME
    assert answer.error in why_the_tree_waits(robot)


def test_the_tree_waits_when_the_lens_is_covered(robot):
    camera = robot.camera().show(plain(BLUE))
    assert output_of(robot, TREE) == 'drive on'
    camera.show(plain((0, 0, 0)))
    assert 'is blind' in why_the_tree_waits(robot)


def test_the_tree_waits_on_a_stale_frame(robot):
    robot.camera().show(plain(BLUE)).stop()
    robot.override('max_frame_age', 0.1, 2.0)
    robot.wait_for_status(Status.STALE_FRAME)
    assert 'max_frame_age' in why_the_tree_waits(robot)


def test_the_tree_waits_on_an_unsure_no(robot):
    robot.camera().show(plain(BLUE))
    robot.override('min_confidence', 0.95, 0.6)
    assert 'The answer is unsure.' in why_the_tree_waits(robot)


def test_the_tree_waits_when_the_node_has_no_result_for_its_goal(robot):
    robot.camera().show(plain(BLUE))
    client = ActionClient(robot.node, AskStream, '/vlm/ask_stream')
    robot.cleanup.callback(client.destroy)
    robot.wait_for(client.server_is_ready, 'the action')
    robot.wait_until_discovered()
    nobody = runpy.run_path(ROOT / 'examples' / TREE)['Decides'](client, 'Anyone?', 'no')
    nobody.tick_once()
    robot.wait_for(nobody.sent.done, 'the goal to be accepted')
    nobody.sent.result().goal_id.uuid[0] ^= 1  # To the node, as good as expired.
    robot.wait_for(lambda: nobody.tick_once() or nobody.status != TreeStatus.RUNNING, 'the tree')
    assert nobody.status == TreeStatus.FAILURE
    assert 'expired' in nobody.feedback_message


def test_the_tree_waits_when_the_model_fails():
    with ScriptedServer() as server, start_robot({'model': server.url}) as robot:
        server.replies = [Whole(500, {'error': {'message': 'out of memory'}})]
        robot.camera().show(plain(BLUE))
        assert 'out of memory' in why_the_tree_waits(robot)


@pytest.mark.parametrize(
    ('number', 'reason'),
    [(signal.SIGTERM, 'The node stopped'), (signal.SIGKILL, 'The node has not answered')],
    ids=['stopped', 'killed'],
)
def test_the_tree_waits_when_the_node_dies_during_its_goal(number, reason):
    with ScriptedServer() as server, start_robot({'model': server.url}) as robot:
        server.replies = [[STALL]]
        robot.camera().show(plain(BLUE))
        with running(robot, TREE, '--ros-args', '-p', 'timeout:=4.0') as finish:
            robot.wait_for(lambda: not server.stalls.empty(), 'the goal to reach the model')
            robot.expects_exit = True
            robot.process.send_signal(number)
            output, log = finish()
    assert output == 'wait'
    assert reason in log


def test_the_two_camera_config_watches_each_camera(server):
    config = ('--params-file', str(ROOT / 'config' / 'two_cameras.yaml'))
    red_when_upside_down = np.vstack([plain(BLUE), plain(RED)])
    with start_robot({'model': server.url}, *config) as robot:
        robot.camera('front/image_raw').show(red_when_upside_down)
        rear = robot.camera('rear/image_raw/compressed', name='rear', compressed=True)
        rear.show(red_when_upside_down)
        assert robot.latched(Bool, 'watch/person') is False
        assert robot.latched(Bool, 'watch/follower') is True
