"""Every request gets exactly one reply: queued, refused, late or canceled."""

from collections import Counter

import pytest
from action_msgs.msg import GoalStatus
from axvlm_interfaces.action import AskStream
from axvlm_interfaces.msg import Answer
from axvlm_interfaces.srv import Ask
from rclpy.action import ActionClient
from sensor_msgs.msg import Image, RegionOfInterest
from std_msgs.msg import String

from axvlm_ros import Status
from test.pictures import BLUE, CAT, RED, plain
from test.ros.robot import ENDLESS, image


@pytest.fixture
def camera(robot):
    return robot.camera().show(CAT)


@pytest.fixture
def action(robot, camera):
    client = ActionClient(robot.node, AskStream, '/vlm/ask_stream')
    robot.tidy.callback(client.destroy)
    robot.wait_for(client.server_is_ready, 'the action')
    robot.pause(0.3)
    return client


def start(robot, action, **fields):
    """The accepted goal, and the list that its feedback fills."""
    feedback = []
    sent = action.send_goal_async(AskStream.Goal(**fields), lambda f: feedback.append(f.feedback))
    robot.wait_for(sent.done, 'the goal to be accepted')
    assert sent.result().accepted
    return sent.result(), feedback


def result_of(robot, goal):
    result = goal.get_result_async()
    robot.wait_for(result.done, 'the result')
    return result.result().status, result.result().result.answer


def test_feedback_adds_up_to_the_answer(robot, action):
    goal, feedback = start(robot, action, question='Describe this picture.')
    status, answer = result_of(robot, goal)
    assert status == GoalStatus.STATUS_SUCCEEDED
    robot.wait_for(lambda: feedback and feedback[-1].text == answer.text, 'the last feedback')
    assert len(feedback) > 2
    assert ''.join(each.piece for each in feedback) == answer.text


def test_cancel_ends_a_goal_and_frees_the_model(robot, action):
    goal, feedback = start(robot, action, **ENDLESS)
    robot.wait_for(lambda: feedback, 'generation to start')
    goal.cancel_goal_async()
    status, answer = result_of(robot, goal)
    assert (status, answer.status) == (GoalStatus.STATUS_CANCELED, Status.CANCELED)
    assert robot.ask(max_tokens=1).ok


def test_a_queued_goal_is_accepted_at_once_and_can_be_canceled(robot, action):
    running, _ = start(robot, action, **ENDLESS)
    queued, feedback = start(robot, action)
    queued.cancel_goal_async()
    assert result_of(robot, queued)[0] == GoalStatus.STATUS_CANCELED
    assert not feedback
    running.cancel_goal_async()
    assert result_of(robot, running)[0] == GoalStatus.STATUS_CANCELED


def test_a_goal_that_fails_is_aborted_with_the_reason(robot, action):
    status, answer = result_of(robot, start(robot, action, camera='nope')[0])
    assert (status, answer.status) == (GoalStatus.STATUS_ABORTED, Status.BAD_REQUEST)


def test_a_queued_request_sees_the_frames_that_came_while_it_waited(robot, action, camera):
    running, _ = start(robot, action, **ENDLESS)
    queued, _ = start(robot, action, max_tokens=1)
    camera.message = image(plain(RED), 'later')
    robot.pause(1)
    running.cancel_goal_async()
    assert result_of(robot, queued)[1].header.frame_id == 'later'


def test_deadlines_end_running_and_queued_requests(robot):
    robot.camera().show(CAT)
    client = robot.client(Ask, 'ask')
    running = client.call_async(Ask.Request(timeout=1.5, **ENDLESS))
    queued = client.call_async(Ask.Request(timeout=0.3))
    robot.wait_for(lambda: running.done() and queued.done(), 'both replies')
    assert running.result().answer.status == queued.result().answer.status == Status.TIMEOUT
    assert 'still working' in running.result().answer.error
    assert 'queued' in queued.result().answer.error
    assert robot.ask(max_tokens=1).ok


def test_a_flood_gets_one_reply_each_and_the_excess_is_busy(robot):
    robot.camera().show(plain(BLUE))
    robot.override('queue_size', 3, 16)
    published, client = robot.listen(Answer, 'answer', 1000), robot.client(Ask, 'ask')
    questions = [f'Is it number {number}?' for number in range(200)]
    replies = [client.call_async(Ask.Request(question=q, max_tokens=8)) for q in questions]
    robot.wait_for(lambda: all(reply.done() for reply in replies), 'every reply')
    answers = [reply.result().answer for reply in replies]
    assert [answer.question for answer in answers] == questions
    statuses = Counter(Status(answer.status) for answer in answers)
    assert statuses.keys() == {Status.OK, Status.BUSY}
    assert statuses[Status.OK] >= 4
    robot.wait_for(lambda: len(published) >= 200, 'every answer on the topic')
    assert sorted(answer.question for answer in published) == sorted(questions)


def test_a_question_interrupts_a_caption(robot):
    robot.camera().show(CAT)
    answers, sentences = robot.listen(Answer, 'answer'), robot.listen(String, 'sentence')
    robot.override('temperature', 100, 0.0)  # Random words, among which a stop is rare.
    robot.override('seed', 0, -1)
    robot.override('max_tokens', 2000, 24)
    robot.override('caption_period', 1000, 0.0)
    robot.wait_for(lambda: sentences, 'a caption to be under way')
    assert robot.ask(question='Is there a cat?', yes_no=True).ok
    robot.wait_for(lambda: len(answers) >= 2, 'both answers')
    assert [answer.status for answer in answers] == [Status.CANCELED, Status.OK]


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
