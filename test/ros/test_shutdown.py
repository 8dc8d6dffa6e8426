"""What a node still sends after a signal."""

import math
import signal

from action_msgs.msg import GoalStatus
from axvlm_interfaces.action import AskStream
from axvlm_interfaces.srv import Ask
from std_msgs.msg import Bool, Float32
from std_srvs.srv import Trigger

from axvlm_ros import Status
from axvlm_ros.ros.qos import LATCHED
from test.pictures import RED, plain
from test.ros.colour_server import ENDLESS_QUESTION
from test.ros.robot import image, start_robot


def stop(robot):
    robot.expects_exit = True
    robot.process.send_signal(signal.SIGINT)


def test_a_starved_node_sends_everything_that_it_owes(server):
    parameters = {'model': server.url, 'watches': ['red'], 'watch.red.question': 'Is it red?'}
    with start_robot(parameters, module='test.ros.starved_node') as robot:
        robot.camera().show(plain(RED))
        ready = robot.subscribe(Bool, 'ready', LATCHED)
        probabilities = robot.subscribe(Float32, 'watch/red/probability', LATCHED)
        robot.wait_for(lambda: probabilities and probabilities[-1].data > 0.5, 'a reading')
        ask, describe = robot.client(Ask, 'ask'), robot.client(Trigger, 'describe')
        asked = [ask.call_async(Ask.Request(question=ENDLESS_QUESTION)) for _ in range(5)]
        robot.diagnostic('queue', '4 waiting')
        described = describe.call_async(Trigger.Request())
        result = robot.start_goal()[0].get_result_async()
        robot.diagnostic('queue', '6 waiting')
        # Each is slow to refuse, so most are still in DDS at the signal.
        untaken = [ask.call_async(Ask.Request(camera='none')) for _ in range(10)]
        stop(robot)

        replies = [*asked, *untaken, described, result]
        robot.wait_for(lambda: all(reply.done() for reply in replies), 'every reply')
        assert {reply.result().answer.status for reply in asked} == {Status.CANCELED}
        assert {reply.result().answer.status for reply in untaken} == {Status.BAD_REQUEST}
        assert not described.result().success
        assert result.result().result.answer.status == Status.CANCELED
        robot.wait_for(lambda: not ready[-1].data, 'ready to turn false')
        robot.wait_for(lambda: math.isnan(probabilities[-1].data), 'the watch to turn unknown')
        assert robot.process.wait(30) == 0


def test_a_result_can_be_fetched_just_after_the_signal(server):
    with start_robot({'model': server.url}) as robot:
        goal = robot.start_generating(question=ENDLESS_QUESTION, images=[image(plain(RED))])
        stop(robot)
        robot.pause(1)  # A tree that ticks once a second.
        status, answer = robot.result_of(goal)
        assert (status, answer.status) == (GoalStatus.STATUS_ABORTED, Status.CANCELED)


def test_a_camera_and_goals_that_are_never_fetched_do_not_hold_the_node(server):
    with start_robot({'model': server.url}) as robot:
        robot.camera().show(plain(RED))
        action = robot.start_goal()[0]._action_client
        timer = robot.node.create_timer(0.1, lambda: action.send_goal_async(AskStream.Goal()))
        stop(robot)
        robot.wait_for(lambda: robot.process.poll() is not None, 'the exit')
        timer.cancel()
        assert robot.process.returncode == 0
        assert 'may have no reply' not in robot.log
