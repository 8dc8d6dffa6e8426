"""The main job: a frame goes in over DDS, and an answer comes out on every channel."""

import numpy as np
import pytest
from axvlm_interfaces.msg import Answer
from sensor_msgs.msg import CompressedImage, RegionOfInterest
from std_msgs.msg import String
from std_srvs.srv import Trigger

from axvlm_ros import Status, frames
from axvlm_ros.dispatch.settings import ROUTES
from axvlm_ros.engine.description import DESCRIBE
from test.pictures import BLUE, CAT, RED, plain
from test.ros.colour_server import CONFIDENCE, description_of
from test.ros.robot import image

QUESTION = 'What colour is it?'


def test_the_node_says_what_the_camera_shows(robot, server):
    robot.camera().show(plain(RED))
    answers, descriptions = (
        robot.subscribe(Answer, 'answer'),
        robot.subscribe(String, 'description'),
    )
    answer = robot.ask(question=QUESTION)
    assert (answer.status, answer.text) == (Status.OK, description_of('red'))
    assert (answer.camera, answer.question, answer.finish_reason) == ('front', QUESTION, 'stop')
    assert 0 <= answer.frame_age < 2
    assert [request.texts for request in server.requests] == [[QUESTION]]
    robot.wait_for(lambda: answers and descriptions, 'the topics')
    assert answers[0].text == descriptions[0].data == answer.text


def test_describe_asks_the_default_question(robot, server):
    robot.camera().show(plain(BLUE))
    response = robot.call(robot.client(Trigger, 'describe'), Trigger.Request())
    assert (response.success, response.message) == (True, description_of('blue'))
    assert server.requests[-1].texts == [DESCRIBE]


def test_yes_no_has_probabilities_and_publishes_no_description(robot):
    robot.camera().show(plain(RED))
    descriptions = robot.subscribe(String, 'description')
    answer = robot.ask(question='Is it red?', yes_no=True)
    assert (answer.choice, answer.choices) == ('yes', ('yes', 'no'))
    assert answer.probabilities == pytest.approx((CONFIDENCE, 1 - CONFIDENCE))
    later = robot.ask()
    robot.wait_for(lambda: descriptions, 'a description')
    assert descriptions[0].data == later.text


def test_the_choice_is_empty_below_min_confidence(robot):
    robot.camera().show(plain(BLUE))
    fields = {'question': QUESTION, 'choices': ['red', 'blue', 'green']}
    assert robot.ask(**fields).choice == 'blue'
    robot.override('min_confidence', 1, 0.6)
    answer = robot.ask(**fields)
    assert (answer.status, answer.choice, answer.text) == (Status.OK, '', 'blue')


def test_a_question_by_topic_is_published_a_sentence_at_a_time(robot):
    robot.camera().show(plain(RED))
    sentences = robot.subscribe(String, 'sentence')
    publisher = robot.node.create_publisher(String, '/vlm/question', 1)
    robot.cleanup.callback(robot.node.destroy_publisher, publisher)
    robot.wait_for(publisher.get_subscription_count, 'the subscription')
    publisher.publish(String(data=QUESTION))
    robot.wait_for(lambda: len(sentences) >= 2, 'the sentences')
    assert [sentence.data for sentence in sentences] == ['It is red.', 'That is all.']


def test_the_annotated_frame_keeps_the_picture_and_gains_the_text(robot):
    robot.camera().show(CAT)
    annotated = robot.subscribe(CompressedImage, 'annotated/compressed', 1)
    answer = robot.ask()
    robot.wait_for(lambda: annotated, 'the annotated frame')
    difference = np.abs(frames.decode(annotated[0]).astype(int) - CAT)
    assert annotated[0].header.frame_id == answer.header.frame_id
    assert difference[:200].mean() < 5
    assert difference[-20:].mean() > 30


def test_roi_picks_a_part_of_the_callers_own_image(robot):
    both = image(np.hstack([plain(RED), plain(BLUE)]), 'mine')
    answer = robot.ask(images=[both], roi=RegionOfInterest(x_offset=64, width=64, height=48))
    assert (answer.camera, answer.header.frame_id) == ('', 'mine')
    assert answer.text == description_of('blue')


def test_each_camera_has_a_question_topic(robot):
    robot.camera('rear/image', name='rear').show(plain(BLUE))
    descriptions = robot.subscribe(String, 'description')
    questions = robot.node.create_publisher(String, '/vlm/question/rear', 1)
    robot.cleanup.callback(robot.node.destroy_publisher, questions)
    robot.wait_for(questions.get_subscription_count, 'the subscription')
    robot.wait_for(lambda: questions.publish(String()) or descriptions, 'a description')
    assert descriptions[0].data == description_of('blue')


def test_sentence_from_keeps_a_trees_queries_unspoken(robot):
    robot.override('sentence_from', ['describe'], list(ROUTES))
    camera = robot.camera().show(plain(RED))
    sentences = robot.subscribe(String, 'sentence')
    assert robot.ask().ok
    robot.result_of(robot.start_goal()[0])
    camera.show(plain(BLUE))
    robot.call(robot.client(Trigger, 'describe'), Trigger.Request())
    robot.wait_for(lambda: len(sentences) >= 2, 'two sentences')
    assert [each.data for each in sentences] == ['It is blue.', 'That is all.']
