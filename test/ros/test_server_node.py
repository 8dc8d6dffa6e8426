"""The node with a real llama-server as its model."""

import pytest

from axvlm_ros import Status
from test.backends.server.llama import KEY, NAME, llama_server
from test.pictures import CAT
from test.ros.robot import start_robot

ENDLESS = '{"type": "array", "items": {"type": "integer"}, "minItems": 200}'


@pytest.fixture(scope='module')
def llama():
    with llama_server() as server:
        yield server


@pytest.fixture(scope='module')
def robot(llama):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv('AXVLM_API_KEY', KEY)
        with start_robot({'model': llama.url, 'max_tokens': 12}) as robot:
            robot.camera().show(CAT)
            yield robot


def test_the_node_answers_through_the_server(robot):
    answer = robot.ask(question='What animal is this?')
    assert answer.ok
    assert 'cat' in answer.text.lower()
    assert answer.usage.prompt_tokens > answer.usage.generated_tokens > 0


def test_a_decision_has_probabilities(robot):
    answer = robot.ask(question='Is there a cat?', yes_no=True)
    assert answer.choice == 'yes'
    assert sum(answer.probabilities) == pytest.approx(1)


def test_a_deadline_stops_the_server_too(robot, llama):
    answer = robot.ask(question='Count.', json_schema=ENDLESS, max_tokens=400, timeout=1.0)
    assert answer.status is Status.TIMEOUT
    robot.poll(lambda: not llama.call('slots')[0]['is_processing'], 'the server to stop')
    assert llama.call('slots')[0]['next_token'][0]['n_decoded'] < 300


def test_the_diagnostics_name_the_model_and_never_the_key(robot):
    shown = str(robot.diagnosis('model'))
    assert NAME in shown
    assert KEY not in shown + robot.log


def test_the_node_outlives_the_server(robot, llama):
    llama.process.kill()
    llama.process.wait()
    for _ in range(2):
        answer = robot.ask()
        assert answer.status is Status.MODEL_ERROR
        assert f'Cannot reach the server at {llama.url}' in answer.error
