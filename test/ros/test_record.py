"""A real `axvlm record` process beside a real node."""

import itertools
import os
import re
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image
from sensor_msgs.msg import RegionOfInterest

from axvlm_ros.ros.tools.processes import running_node
from test.replay.cases.evidence import checks_in
from test.replay.commands import axvlm
from test.ros.robot import image, start_robot

# As on a board that has none of the extras.
BARE = """
import sys
sys.modules.update(dict.fromkeys(
    ['onnxruntime', 'onnx', 'filelock', 'safetensors', 'rosbags', 'mcap', 'jinja2', 'av', 'aiohttp']
))
from axvlm_ros.cli.__main__ import main
main()
"""


def corner(number):
    """Its bottom left quarter, which the rotated camera sees top left, is red, green or blue."""
    picture = np.full((48, 64, 3), 90, np.uint8)
    picture[24:, :32] = 20 + 200 * np.eye(3)[number % 3]
    picture[0, -1] = number % 256
    return picture


@pytest.fixture(scope='module')
def robot(shared_server):
    """Its camera shows another colour every 10 ms, always with the same stamp."""
    parameters = {'model': shared_server.url, 'camera.front.rotate': 90, 'min_confidence': 0.95}
    with start_robot(parameters) as robot:
        publisher, numbers = robot.camera().show(corner(0)), itertools.count()
        publisher.stop()
        robot.node.create_timer(
            0.01, lambda: publisher.publisher.publish(image(corner(next(numbers))))
        )
        yield robot


class Recording:
    def __init__(self, robot, process, log):
        self._robot, self.process, self._log = robot, process, log

    @property
    def text(self):
        return self._log.read_text()

    def wait_for(self, words, count=1):
        self._robot.wait_for(
            lambda: self.text.count(words) >= count or self.process.poll() is not None, words
        )
        assert self.text.count(words) >= count, self.text

    def status(self):
        self._robot.wait_for(lambda: self.process.poll() is not None, 'the recorder to end')
        return self.process.returncode


@contextmanager
def recording(robot, folder, *options):
    log = folder.with_suffix('.log')
    environment = os.environ | {'ROS_DOMAIN_ID': str(robot.node.context.get_domain_id())}
    command = [sys.executable, '-c', BARE, 'record', str(folder), *options]
    with (
        log.open('wb') as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=environment) as process,
    ):
        try:
            yield Recording(robot, process, log)
        finally:
            process.kill()


@contextmanager
def watching(robot):
    for name, value in {'watch.red.question': 'Red?', 'watch.red.period': 0.05}.items():
        assert robot.set(name, value).successful
    assert robot.set('watches', ['red']).successful
    try:
        yield
    finally:
        robot.set('watches', [''])


def test_a_killed_recording_passes_until_a_check_is_corrected(robot, shared_server, tmp_path):
    with recording(robot, tmp_path / 'cases') as recorder:
        recorder.wait_for('Recording the answers of /vlm')
        answers = [robot.ask(question='Which?', choices=['red', 'green', 'blue']) for _ in range(9)]
        answers.append(robot.ask(question='Tell: "me" #1', max_tokens=3))
        answers.append(robot.ask(roi=RegionOfInterest(y_offset=24, width=32, height=24)))
        assert robot.ask(question='Both?', frame_count=2).ok
        with watching(robot):
            recorder.wait_for('watch red', 6)
            recorder.process.kill()
            assert recorder.status() == -signal.SIGKILL
    folder = (tmp_path / 'cases').rename(tmp_path / 'moved')
    checks, spec = checks_in(folder), folder / 'spec.yaml'
    assert len(checks) >= len(answers) + recorder.text.count('watch red')
    assert [c.query.question for c in checks[:11]] == [answer.question for answer in answers]
    for check, answer in zip(checks, answers, strict=False):
        channel = np.asarray(Image.open(check.source))[-1, 0].argmax()
        assert ('red', 'green', 'blue')[channel] in answer.text
    assert '# Not a check. The model saw several frames' in spec.read_text()

    for options in ((), ('--params-file', folder / 'params.yml')):
        ended = axvlm('test', spec, *options, model=shared_server.url)
        assert ended.exit_code == 0, ended.output
        assert f'{len(checks)} of {len(checks)} checks expect only' in ended.stdout

    wrong = 'green' if answers[0].text == 'red' else 'red'
    spec.write_text(re.sub(r'expect: "\w+"', f'expect: {wrong}', spec.read_text(), count=1))
    ended = axvlm('test', spec, model=shared_server.url)
    assert ended.exit_code == 1
    assert f'{len(checks) - 1} passed, 1 failed\n{len(checks) - 1} of' in ended.stdout


def test_it_stops_by_itself_at_a_count_or_at_the_bound(robot, tmp_path):
    with (
        watching(robot),
        recording(robot, tmp_path / 'changes', '--changes', '--count', '4') as counted,
        recording(robot, tmp_path / 'small', '--max-mb', '0.004') as bounded,
    ):
        assert (counted.status(), bounded.status()) == (0, 0)
    states = [check.expectation.choice for check in checks_in(tmp_path / 'changes')]
    assert re.findall(r'\(turned the watch to (\w+)\)', counted.text) == states
    assert len(states) == 4
    assert states in (['yes', 'no'] * 2, ['no', 'yes'] * 2) or 'Missed' in counted.text
    assert 'limit of 0.004 MB' in bounded.text
    assert f'Saved {len(checks_in(tmp_path / "small"))} case' in bounded.text


def test_it_waits_through_an_absent_an_older_and_a_restarted_node(
    robot, shared_server, tmp_path, monkeypatch
):
    monkeypatch.setenv('ROS_DOMAIN_ID', str(robot.node.context.get_domain_id()))
    parameters = {'model': shared_server.url, 'caption_period': 0.1}
    with recording(robot, tmp_path / 'cases', '--node', 'other') as recorder:
        recorder.wait_for('There is no node /other')
        with running_node(parameters, '-r', '__node:=other', '-r', '~/evidence:=elsewhere'):
            recorder.wait_for('/other has no ~/evidence')
        with running_node(parameters, '-r', '__node:=other'):
            recorder.wait_for('caption, front')
            recorder.process.terminate()
            assert recorder.status() == 0
    assert f'Saved {len(checks_in(tmp_path / "cases"))} case' in recorder.text
    assert f'axvlm test {tmp_path}/cases/spec.yaml --params-file' in recorder.text
