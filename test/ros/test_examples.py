"""The examples and the shipped configs, run as the docs run them."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from std_msgs.msg import Bool

from test.pictures import BLUE, RED, plain
from test.ros.colour_server import description_of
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
    robot.camera().show(plain(RED))
    assert output_of(robot, 'async_client.py') == description_of('red')


def test_the_tree_branches_on_what_the_camera_shows(robot):
    camera = robot.camera().show(plain(BLUE))
    assert output_of(robot, 'behaviour_tree.py') == 'drive on'
    camera.show(plain(RED))
    assert output_of(robot, 'behaviour_tree.py') == 'wait'


def test_the_two_camera_config_watches_each_camera(server):
    config = ('--params-file', str(ROOT / 'config' / 'two_cameras.yaml'))
    red_when_upside_down = np.vstack([plain(BLUE), plain(RED)])
    with start_robot({'model': server.url}, *config) as robot:
        robot.camera('front/image_raw').show(red_when_upside_down)
        rear = robot.camera('rear/image_raw/compressed', name='rear', compressed=True)
        rear.show(red_when_upside_down)
        assert robot.latched(Bool, 'watch/person') is False
        assert robot.latched(Bool, 'watch/follower') is True
