"""Every request gets exactly one reply: queued, refused, late or canceled."""

from collections import Counter

import pytest
from action_msgs.msg import GoalStatus
from axvlm_interfaces.msg import Answer
from axvlm_interfaces.srv import Ask
from sensor_msgs.msg import Image, RegionOfInterest

from axvlm_ros import Status
from test.pictures import RED, plain
from test.ros.colour_server import ENDLESS_QUESTION, description_of


@pytest.fixture
def camera(robot):
    return robot.camera().show(plain(RED))


def test_feedback_adds_up_to_the_answer(robot, camera):
    goal, feedback = robot.start_goal()
    text = description_of('red')
    # Before the result is asked for: once that has come, rclpy drops a goal's feedback.
    robot.wait_for(lambda: feedback and feedback[-1].text == text, 'the last feedback')
    status, answer = robot.result_of(goal)
    assert (status, answer.text) == (GoalStatus.STATUS_SUCCEEDED, text)
    assert len(feedback) > 2
    assert ''.join(each.piece for each in feedback) == answer.text


def test_cancel_ends_a_goal_and_frees_the_model(robot, camera):
    goal = robot.start_generating(question=ENDLESS_QUESTION)
    goal.cancel_goal_async()
    status, answer = robot.result_of(goal)
    assert (status, answer.status) == (GoalStatus.STATUS_CANCELED, Status.CANCELED)
    assert robot.ask().ok


def test_a_queued_goal_is_accepted_at_once_and_can_be_canceled(robot, camera):
    running = robot.start_generating(question=ENDLESS_QUESTION)
    queued, feedback = robot.start_goal()
    queued.cancel_goal_async()
    assert robot.result_of(queued)[0] == GoalStatus.STATUS_CANCELED
    assert not feedback
    running.cancel_goal_async()
    assert robot.result_of(running)[0] == GoalStatus.STATUS_CANCELED


def test_a_goal_that_fails_is_aborted_with_the_reason(robot):
    status, answer = robot.result_of(robot.start_goal(camera='nope')[0])
    assert (status, answer.status) == (GoalStatus.STATUS_ABORTED, Status.BAD_REQUEST)


def test_a_deadline_ends_the_request_and_stops_the_model(robot, camera, server):
    assert robot.ask(question=ENDLESS_QUESTION, timeout=1.0).status is Status.TIMEOUT
    robot.wait_for(server.hung_up.is_set, 'the node to hang up on the server')
    assert robot.ask().ok


def test_a_flood_gets_one_reply_each_and_the_excess_is_busy(robot, camera):
    robot.override('queue_size', 3, 16)
    robot.override('max_frame_age', 60, 2.0)
    running = robot.start_generating(question=ENDLESS_QUESTION)
    published, client = robot.subscribe(Answer, 'answer', 1000), robot.client(Ask, 'ask')
    questions = [f'Is it number {number}?' for number in range(200)]
    replies = [client.call_async(Ask.Request(question=question)) for question in questions]
    robot.wait_for(lambda: sum(reply.done() for reply in replies) >= 197, 'the refusals')
    running.cancel_goal_async()
    robot.wait_for(lambda: all(reply.done() for reply in replies), 'every reply')
    answers = [reply.result().answer for reply in replies]
    assert [answer.question for answer in answers] == questions
    assert Counter(answer.status for answer in answers) == {Status.OK: 3, Status.BUSY: 197}
    robot.wait_for(lambda: len(published) > 200, 'every answer on the topic')
    assert sorted(answer.question for answer in published) == sorted([*questions, ENDLESS_QUESTION])


@pytest.mark.parametrize(
    ('fields', 'status', 'words'),
    [
        ({'question': 'x' * 8193}, Status.BAD_REQUEST, '8,193 characters'),
        ({'choices': [str(n) for n in range(65)]}, Status.BAD_REQUEST, 'this has 65'),
        ({'choices': ['a', '']}, Status.BAD_REQUEST, 'some text'),
        ({'choices': ['a', 'b'], 'yes_no': True}, Status.BAD_REQUEST, 'one at most'),
        ({'json_schema': ' ' * 65537}, Status.BAD_REQUEST, '65,537 bytes'),
        ({'json_schema': '{"type": '}, Status.BAD_REQUEST, 'JSON'),
        ({'json_schema': '{"$schema": 5}'}, Status.BAD_REQUEST, 'cannot be read'),
        ({'json_schema': r'{"$defs": {"\ud800\u0000": 5}}'}, Status.BAD_REQUEST, 'not of type'),
        ({'choices': ['a', 'b' * 257]}, Status.BAD_REQUEST, '257 characters'),
        ({'frame_count': 17}, Status.BAD_REQUEST, '17 pictures'),
        ({'timeout': -1.0}, Status.BAD_REQUEST, 'timeout'),
        ({'roi': RegionOfInterest(width=5)}, Status.BAD_REQUEST, 'width and height'),
        ({'images': [Image(width=9000, height=8000)]}, Status.BAD_FRAME, '64 megapixels'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_a_request_beyond_a_limit_is_refused(robot, fields, status, words):
    answer = robot.ask(**fields)
    assert answer.status is status
    assert words in answer.error
