"""The node with a server as its model."""

import pytest

from axvlm_ros import Status
from test.backends.server.llama import KEY, NAME, llama_server
from test.pictures import CAT
from test.ros.colour_server import ColourServer
from test.ros.robot import start_robot


def test_the_node_answers_through_a_real_llama_server_and_never_shows_its_key(monkeypatch):
    monkeypatch.setenv('AXVLM_API_KEY', KEY)
    with llama_server() as llama, start_robot({'model': llama.url, 'max_tokens': 12}) as robot:
        robot.camera().show(CAT)
        answer = robot.ask(question='What animal is this?')
        assert 'cat' in answer.text.lower()
        assert answer.usage.prompt_tokens > answer.usage.generated_tokens > 0
        decided = robot.ask(question='Is there a cat?', yes_no=True)
        assert sum(decided.probabilities) == pytest.approx(1)
        status = str(robot.diagnostic('model'))
        assert NAME in status
        assert KEY not in status + robot.log


def test_the_node_outlives_the_server():
    with ColourServer() as server, start_robot({'model': server.url}) as robot:
        robot.camera().show(CAT)
        server.close()
        for _ in range(2):
            answer = robot.ask()
            assert answer.status is Status.MODEL_ERROR
            assert f'Cannot reach the server at {server.url}' in answer.error
