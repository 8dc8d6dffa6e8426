"""Start-up, lifecycle, parameters, names and shutdown."""

import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from axvlm_interfaces.srv import Ask
from diagnostic_msgs.msg import DiagnosticStatus
from std_msgs.msg import String
from std_srvs.srv import Trigger

from axvlm_ros import Status
from axvlm_ros.ros.tools.processes import isolate
from test.conftest import SMALL_MODEL
from test.pictures import RED, plain
from test.ros.colour_server import ENDLESS_QUESTION
from test.ros.robot import image, start_robot


def run_node(*arguments, **options):
    isolate()
    command = [sys.executable, '-m', 'axvlm_ros.ros', '--ros-args', *arguments]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def test_the_service_is_there_and_not_ready_while_the_model_loads(tmp_path, monkeypatch):
    with socket.create_server(('127.0.0.1', 0)) as silent_hub:  # A download that never ends.
        monkeypatch.setenv('HF_ENDPOINT', f'http://127.0.0.1:{silent_hub.getsockname()[1]}')
        monkeypatch.setenv('HF_HUB_CACHE', str(tmp_path))
        with start_robot({'model': SMALL_MODEL}, ready=False) as robot:
            answer = robot.ask()
            assert answer.status is Status.NOT_READY
            assert 'loading' in answer.error
            assert robot.diagnostic('model', 'loading').level == DiagnosticStatus.WARN
    assert robot.process.returncode == 0


def test_a_model_that_fails_to_load_can_be_replaced(server, tmp_path):
    with start_robot({'model': str(tmp_path), 'autostart': False}, ready=False) as robot:
        assert 'Configure' in robot.ask().error
        assert not robot.transition('activate')
        assert robot.transition('configure')
        robot.wait_for_status(Status.MODEL_ERROR)
        assert str(tmp_path) in robot.diagnostic('model', 'did not load').message
        assert 'clean up' in robot.set('model', server.url).reason
        assert robot.transition('cleanup')
        assert robot.set('model', server.url).successful

        assert robot.transition('configure')
        robot.wait_for(lambda: 'inactive' in robot.ask().error, 'the load')
        assert robot.transition('activate')
        assert robot.ask().status is Status.NO_FRAME
        robot.camera().show(plain(RED))
        assert robot.ask().ok


def test_deactivate_cancels_the_running_request_and_cleanup_unloads(server):
    with start_robot({'model': server.url}) as robot:
        robot.camera().show(plain(RED))
        running = robot.client(Ask, 'ask').call_async(Ask.Request(question=ENDLESS_QUESTION))
        robot.wait_for(lambda: server.requests, 'the request to reach the model')
        assert robot.transition('deactivate')
        robot.wait_for(running.done, 'the reply')
        assert running.result().answer.status == Status.CANCELED
        assert robot.transition('cleanup')
        answer = robot.ask()
        assert answer.status is Status.NOT_READY
        assert 'Configure' in answer.error


@pytest.mark.parametrize('number', [signal.SIGINT, signal.SIGTERM], ids=lambda n: n.name)
def test_a_signal_answers_every_request_and_exits_cleanly(server, number):
    with start_robot({'model': server.url}) as robot:
        robot.camera().show(plain(RED))
        request = Ask.Request(question=ENDLESS_QUESTION)
        replies = [robot.client(Ask, 'ask').call_async(request) for _ in range(5)]
        robot.diagnostic('queue', '4 waiting')
        robot.expects_exit = True
        robot.process.send_signal(number)
        robot.wait_for(lambda: all(reply.done() for reply in replies), 'every reply')
        assert {reply.result().answer.status for reply in replies} == {Status.CANCELED}
        assert robot.process.wait(30) == 0
        assert 'Traceback' not in robot.log


def test_under_nohup_the_node_outlives_its_terminal(server, request):
    previous = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    request.addfinalizer(lambda: signal.signal(signal.SIGHUP, previous))
    with start_robot({'model': server.url}) as robot:
        robot.process.send_signal(signal.SIGHUP)
        assert robot.ask(images=[image(plain(RED))]).ok


def test_namespaces_remapping_and_loosely_typed_parameters_work(server):
    parameters = {'model': server.url, 'max_frame_age': 2, 'max_tokens': 3.0, 'max_tokns': 50}
    remaps = ('__ns:=/left', '__node:=eyes', 'image:=/cam/raw', '~/description:=/speech')
    arguments = [word for remap in remaps for word in ('-r', remap)]
    with start_robot(parameters, *arguments, node_name='/left/eyes') as robot:
        assert "'max_tokns'; it is ignored. Did you mean 'max_tokens'?" in robot.log
        response = robot.call(robot.client(Trigger, 'describe'), Trigger.Request())
        assert not response.success
        assert "Camera 'front' (/cam/raw) has sent no frame" in response.message
        speech = robot.subscribe(String, '/speech')
        robot.camera('/cam/raw').show(plain(RED))
        answer = robot.ask(question='Describe this picture.')
        assert (answer.usage.generated_tokens, answer.finish_reason) == (3, 'length')
        robot.wait_for(lambda: speech, 'the remapped description')


def test_parameters_change_at_run_time_where_that_is_safe(robot):
    robot.camera().show(plain(RED))
    robot.override('default_question', 'Describe this picture.', 'What is in front of me?')
    robot.override('max_tokens', 2, 96)
    answer = robot.ask()
    assert (answer.question, answer.usage.generated_tokens) == ('Describe this picture.', 2)
    assert 'from 0 to 1' in robot.set('min_confidence', 60).reason
    assert not robot.set('cameras', ['other']).successful


@pytest.mark.parametrize(
    ('setting', 'words'),
    [
        ('camera.front.rotate:=45', 'one of 0, 90, 180, 270'),
        ('camera.front.topic:=no topic', 'no topic name'),
        ('watches:=[door]', 'watch.door.question'),
    ],
)
def test_a_bad_parameter_ends_the_node_with_one_message(setting, words):
    ended = run_node('-p', setting)
    assert ended.returncode == 2
    assert words in ended.stderr
    assert 'Traceback' not in ended.stderr


def test_interfaces_that_do_not_import_are_named_with_the_remedy(tmp_path):
    (tmp_path / 'axvlm_interfaces.py').touch()  # It hides the real package.
    paths = [str(tmp_path), str(Path(__file__).parents[2]), os.environ.get('PYTHONPATH', '')]
    ended = run_node(env=os.environ | {'PYTHONPATH': os.pathsep.join(paths)})
    assert ended.returncode == 2
    assert 'colcon build --base-paths' in ended.stderr
