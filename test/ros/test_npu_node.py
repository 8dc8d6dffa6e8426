"""The node as a process, over DDS, on the simulated NPU."""

import signal
from pathlib import Path

import pytest

from axvlm_ros.dispatch import Settings, read_params_file
from test.pictures import CAT
from test.ros.robot import ENDLESS_JSON, start_robot
from test.simulator.npu import CLEAN, environment, read_report

pytest_plugins = ['test.simulator.fixtures']

CONFIG = read_params_file(Path(__file__).parents[2] / 'config/ax650.yaml')


@pytest.fixture
def report(tmp_path, monkeypatch):
    """Where the node's simulator says what was left at exit. `tmp_path` controls it."""
    for name, value in environment(report=tmp_path / 'report', control=tmp_path).items():
        monkeypatch.setenv(name, value)
    return tmp_path / 'report'


def test_the_shipped_config_names_only_real_parameters():
    assert not list(Settings.read(CONFIG).warnings(CONFIG))


def test_real_weights_answer_and_sigterm_in_mid_answer_leaks_nothing(real_smolvlm, report):
    with start_robot(CONFIG | {'model': str(real_smolvlm), 'timeout': 300.0}) as robot:
        robot.camera().show(CAT)
        assert 'cat' in robot.ask(question='What animal is this?', max_tokens=6).text.lower()
        assert len(robot.ask(question='Is there a cat?', yes_no=True).probabilities) == 2
        assert 'Loading 32 of 32 on the NPU' in robot.log
        assert 'KV cache: device' in robot.log

        robot.start_generating(**ENDLESS_JSON)
        robot.process.send_signal(signal.SIGTERM)
        assert robot.process.wait(60) == 0
    assert read_report(report).leaks == CLEAN


def test_a_card_survives_a_failed_run_and_a_reload(tiny_minicpm, report, tmp_path):
    with start_robot({'model': str(tiny_minicpm.package()), 'npu.provider': 'card'}) as robot:
        robot.camera().show(CAT)
        (tmp_path / 'fail').touch()
        assert 'The NPU failed to run siglip.axmodel' in robot.ask().error
        (tmp_path / 'fail').unlink()
        text = robot.ask(max_tokens=8).text
        assert all(map(robot.transition, ['deactivate', 'cleanup', 'configure']))
        robot.wait_for(lambda: robot.transition('activate'), 'the activation')
        robot.wait_until_ready()
        robot.camera().show(CAT)
        assert robot.ask(max_tokens=8).text == text != ''
    assert (read_report(report).loads, read_report(report).leaks) == (2 * 6, CLEAN)
