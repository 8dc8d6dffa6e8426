"""The examples and the shipped configs, run as the docs run them."""

import os
import subprocess
import sys
from pathlib import Path

from std_msgs.msg import Bool

from axvlm_ros.ros.qos import LATCHED
from test.conftest import SMALL_MODEL
from test.pictures import ASTRONAUT, CAT
from test.ros.robot import start_robot

ROOT = Path(__file__).parents[2]


def output_of(robot, example):
    environment = os.environ | {'ROS_DOMAIN_ID': str(robot.node.context.get_domain_id())}
    command = [sys.executable, ROOT / 'examples' / example]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            robot.wait_for(lambda: process.poll() is not None, example)
        finally:
            process.kill()
        assert process.returncode == 0
        return process.stdout.read().strip()


def test_the_asynchronous_client_prints_a_description(robot):
    robot.camera().show(CAT)
    assert 'cat' in output_of(robot, 'async_client.py').lower()


def test_the_tree_branches_on_what_the_camera_shows(robot):
    camera = robot.camera().show(CAT)
    assert output_of(robot, 'behaviour_tree.py') == 'drive on'
    camera.show(ASTRONAUT)
    assert output_of(robot, 'behaviour_tree.py') == 'wait'


def test_the_two_camera_config_watches_each_camera():
    config = ('--params-file', str(ROOT / 'config' / 'two_cameras.yaml'))
    with start_robot({'model': SMALL_MODEL}, *config) as robot:
        robot.camera('front/image_raw').show(CAT)
        rear = robot.camera('rear/image_raw/compressed', name='rear', compressed=True)
        rear.show(ASTRONAUT[::-1, ::-1])
        person, follower = (
            robot.listen(Bool, f'watch/{n}', LATCHED) for n in ('person', 'follower')
        )
        robot.wait_for(lambda: person and follower, 'both watches')
        assert (person[-1].data, follower[-1].data) == (False, True)
