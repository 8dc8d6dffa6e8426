"""The node with SmolVLM's real weights on the CPU: only what no stand-in can show."""

import json
import signal

import psutil

from test.conftest import SMALL_MODEL
from test.pictures import CAT
from test.ros.robot import ENDLESS_JSON, LOW_RESOLUTION, start_robot

ANIMAL = 'What animal is this?'


def test_the_node_sees_a_cat_and_reuses_the_frame_for_a_second_question():
    with start_robot({'model': SMALL_MODEL}) as robot:
        robot.camera().show(CAT)
        assert 'cat' in robot.ask(question=ANIMAL, max_tokens=24).text.lower()
        second = robot.ask(question=ANIMAL, json_schema='{"enum": ["dog", "cat"]}')
    assert json.loads(second.text) in ('dog', 'cat')
    assert second.usage.encode_time == 0
    assert second.usage.reused_tokens > 64


def test_cleanup_in_mid_answer_gives_the_models_memory_back():
    with start_robot({**LOW_RESOLUTION, 'autostart': False}, ready=False) as robot:

        def megabytes():
            return psutil.Process(robot.process.pid).memory_info().rss / 1e6

        assert 'Configure' in robot.ask().error
        empty = megabytes()
        assert all(map(robot.transition, ['configure', 'activate']))
        robot.wait_until_ready()
        robot.camera().show(CAT)
        robot.start_generating(**ENDLESS_JSON)
        model = megabytes() - empty
        assert all(map(robot.transition, ['deactivate', 'cleanup']))
        assert megabytes() - empty < model / 4


def test_a_signal_in_mid_answer_exits_cleanly():
    with start_robot(LOW_RESOLUTION) as robot:
        robot.camera().show(CAT)
        robot.start_generating(**ENDLESS_JSON)
        robot.process.send_signal(signal.SIGINT)
        assert robot.process.wait(30) == 0
        assert 'Traceback' not in robot.log
