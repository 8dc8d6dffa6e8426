"""A model that fails or hangs, on the simulated NPU."""

import pytest

from axvlm_ros import Status
from test.pictures import CAT
from test.ros.robot import start_robot
from test.simulator.npu import environment

pytest_plugins = ['test.simulator.fixtures']


@pytest.fixture
def robot(tiny_minicpm, tmp_path, monkeypatch):
    for name, value in environment(control=tmp_path, report=tmp_path / 'report').items():
        monkeypatch.setenv(name, value)
    with start_robot({'model': str(tiny_minicpm.package()), 'max_tokens': 3}) as robot:
        robot.camera().show(CAT)
        yield robot


def test_a_model_failure_costs_that_request_alone(robot, tmp_path):
    before = robot.ask()
    (tmp_path / 'fail').touch()
    assert robot.ask().status is Status.MODEL_ERROR
    (tmp_path / 'fail').unlink()
    after = robot.ask()
    assert (after.status, after.text) == (Status.OK, before.text)


def test_a_stuck_model_hangs_no_client(robot, tmp_path):
    (tmp_path / 'block').touch()
    assert robot.ask(timeout=0.5).status is Status.TIMEOUT
    assert robot.ask(timeout=0.2).status is Status.TIMEOUT
    (tmp_path / 'block').unlink()
    assert robot.ask().ok
