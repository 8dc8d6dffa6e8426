"""Watches and captions reach their topics. test/dispatch/ has their rules."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import Bool, Float32, String

from test.pictures import BLUE, RED, plain
from test.ros.colour_server import CONFIDENCE, description_of
from test.ros.robot import start_robot

WATCH = {'watches': ['red'], 'watch.red.question': 'Is it red?', 'watch.red.period': 0.1}


def test_a_watch_follows_the_scene_and_latches_for_late_subscribers(server):
    with start_robot({'model': server.url, **WATCH}) as robot:
        camera = robot.camera().show(plain(BLUE))
        assert robot.latched(Bool, 'watch/red') is False
        states = robot.subscribe(Bool, 'watch/red')
        readings = robot.subscribe(Float32, 'watch/red/probability')
        camera.show(plain(RED))
        robot.wait_for(lambda: states and states[-1].data, 'the state to turn true')
        robot.wait_for(lambda: pytest.approx(CONFIDENCE) in [r.data for r in readings], 'P(yes)')

        camera.stop()
        assert robot.diagnostic('watch red', 'last sent').level == DiagnosticStatus.ERROR
        assert math.isnan(robot.latched(Float32, 'watch/red/probability'))
        assert robot.latched(Bool, 'watch/red') is True


def test_captions_repeat_with_no_request(server):
    with start_robot({'model': server.url, 'caption_period': 0.1}) as robot:
        robot.camera().show(plain(BLUE))
        captions = robot.subscribe(String, 'description')
        robot.wait_for(lambda: len(captions) >= 2, 'two captions')
        assert {caption.data for caption in captions} == {description_of('blue')}
