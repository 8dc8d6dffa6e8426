"""Watches and captions reach their topics. test/dispatch/ has their rules."""

import math

import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rcl_interfaces.srv import DescribeParameters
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


def test_a_covered_lens_turns_a_watch_nan_and_never_false(server):
    with start_robot({'model': server.url, **WATCH}) as robot:
        camera = robot.camera().show(plain(RED))
        states = robot.subscribe(Bool, 'watch/red')
        robot.wait_for(lambda: states and states[-1].data, 'the state to turn true')
        states.clear()
        camera.show(plain((2, 3, 2)))
        assert robot.diagnostic('watch red', 'blind').level == DiagnosticStatus.ERROR
        assert math.isnan(robot.latched(Float32, 'watch/red/probability'))
        assert all(state.data for state in states)


@pytest.mark.parametrize('order', [1, -1], ids=['list first', 'question first'])
def test_a_watch_is_added_removed_and_added_again_while_the_node_runs(robot, order):
    name = f'new{order + 1}'
    robot.camera().show(plain(RED))
    readings = robot.subscribe(Float32, f'watch/{name}/probability')
    robot.cleanup.callback(robot.set, 'watches', [''])
    for parameter in [('watches', [name]), (f'watch.{name}.question', 'Is it red?')][::order]:
        assert robot.set(*parameter).successful
    robot.wait_for(lambda: readings and readings[-1].data > 0.8, 'a reading')
    request = DescribeParameters.Request(names=[f'watch.{name}.question', f'watch.{name}.period'])
    described = robot.call(robot.client(DescribeParameters, 'describe_parameters'), request)
    assert all(each.description for each in described.descriptors)

    assert robot.set('watches', ['']).successful
    robot.wait_for(lambda: math.isnan(readings[-1].data), 'NaN')
    robot.wait_for(lambda: not robot.node.count_publishers(f'/vlm/watch/{name}'), 'its topic to go')
    assert robot.set('watches', [name]).successful
    assert robot.latched(Bool, f'watch/{name}') is True


@pytest.mark.parametrize(
    ('name', 'value', 'words'),
    [
        ('max_token', 5, "Did you mean 'max_tokens'"),
        ('watch.door.perod', 1.0, "Did you mean 'watch.door.period'"),
        ('watch.door.period', -1.0, 'a number from 0.01 up'),
        ('watch.my-door.question', 'Open?', 'letters, digits'),
        ('watches', ['a/b'], 'letters, digits'),
        ('qos_overrides./vlm/answer.publisher.depth', 1, 'is read at start'),
    ],
)
def test_an_unknown_or_bad_parameter_is_refused_while_the_node_runs(robot, name, value, words):
    result = robot.set(name, value)
    assert (result.successful, words in result.reason) == (False, True)


def test_captions_repeat_with_no_request(server):
    with start_robot({'model': server.url, 'caption_period': 0.1}) as robot:
        robot.camera().show(plain(BLUE))
        captions = robot.subscribe(String, 'description')
        robot.wait_for(lambda: len(captions) >= 2, 'two captions')
        assert {caption.data for caption in captions} == {description_of('blue')}
