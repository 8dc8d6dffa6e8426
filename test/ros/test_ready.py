"""`~/ready`, and `vlm_wait`, which follows it."""

import os
import subprocess
import sys
from contextlib import contextmanager
from unittest import mock

import pytest
from axvlm_interfaces.msg import Answer
from std_msgs.msg import Bool

from axvlm_ros.ros.tools.processes import isolate
from test.ros.robot import start_robot

NAMESPACED = ('-r', '__ns:=/left', '-r', '/diagnostics:=diagnostics')


@contextmanager
def vlm_wait(*arguments):
    command = [sys.executable, '-m', 'axvlm_ros.ros.tools.wait', *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def test_ready_is_latched_and_vlm_wait_ends_with_it_having_asked_nothing(server):
    with start_robot({'model': server.url, 'autostart': False}, ready=False) as robot:
        answers = robot.subscribe(Answer, 'answer')
        with vlm_wait('') as waiting:
            assert robot.transition('configure')
            robot.diagnostic('model', 'inactive')
            robot.wait_for(lambda: robot.node.count_subscribers('/vlm/ready'), 'vlm_wait')
            assert (robot.latched(Bool, 'ready'), waiting.poll()) == (False, None)
            assert robot.transition('activate')
            assert waiting.wait(60) == 0
        assert robot.latched(Bool, 'ready') is True
        assert robot.transition('deactivate')
        assert robot.latched(Bool, 'ready') is False
        robot.ask(question='The first?')
        robot.wait_for(lambda: answers, 'an answer')
        assert answers[0].question == 'The first?'


def test_vlm_wait_fails_with_a_model_that_does_not_load_wherever_diagnostics_go():
    with (
        start_robot({'model': 'nowhere'}, *NAMESPACED, node_name='/left/vlm', ready=False),
        vlm_wait('left/vlm') as waiting,
    ):
        assert waiting.wait(60) == 1
        assert "did not load. The model 'nowhere' is no folder" in waiting.stderr.read()


@pytest.mark.parametrize('argument', ['--help', '--patience=-1', '--patience=soon'])
def test_an_invalid_argument_prints_the_usage(argument):
    with mock.patch.dict(os.environ):
        isolate()
        with vlm_wait(argument) as waiting:
            assert (waiting.wait(60), 'Usage: vlm_wait' in waiting.stderr.read()) == (1, True)
