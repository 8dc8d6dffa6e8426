"""The main job, at the model's own resolution: a frame goes in over DDS and an answer comes out."""

import json

import numpy as np
import pytest
from axvlm_interfaces.msg import Answer
from sensor_msgs.msg import CompressedImage, RegionOfInterest
from std_msgs.msg import String
from std_srvs.srv import Trigger

from axvlm_ros import Status, frames
from test.conftest import SMALL_MODEL
from test.pictures import CAT, COFFEE
from test.ros.robot import image, start_robot

ANIMAL = 'What animal is this?'


@pytest.fixture(scope='module')
def robot_with_a_cat():
    with start_robot({'model': SMALL_MODEL, 'max_tokens': 40}) as robot:
        robot.camera().show(CAT)
        robot.tidy.pop_all()  # The camera stays for the whole module.
        yield robot


@pytest.fixture
def robot(robot_with_a_cat):
    with robot_with_a_cat.tidy:
        yield robot_with_a_cat


def test_the_node_says_what_the_camera_shows(robot):
    answers, descriptions = robot.listen(Answer, 'answer'), robot.listen(String, 'description')
    answer = robot.ask(question=ANIMAL)
    assert answer.ok
    assert 'cat' in answer.text.lower()
    assert (answer.camera, answer.question, answer.finish_reason) == ('front', ANIMAL, 'stop')
    assert answer.usage.prompt_tokens > 64
    assert 0 <= answer.frame_age < 2
    robot.wait_for(lambda: answers and descriptions, 'the topics')
    assert answers[0].text == descriptions[0].data == answer.text


def test_describe_asks_the_default_question(robot):
    response = robot.call(robot.client(Trigger, 'describe'), Trigger.Request())
    assert response.success
    assert 'cat' in response.message.lower()


def test_a_second_question_reuses_the_frame(robot):
    robot.ask(question=ANIMAL)
    usage = robot.ask(question='What colour is it?', max_tokens=2).usage
    assert usage.encode_time == 0
    assert usage.reused_tokens > 64


def test_yes_no_comes_from_logits_and_is_no_description(robot):
    descriptions = robot.listen(String, 'description')
    yes = robot.ask(question='Is there a cat?', yes_no=True)
    no = robot.ask(question='Is there a bus?', yes_no=True)
    assert (yes.choice, no.choice, yes.choices) == ('yes', 'no', ('yes', 'no'))
    assert sum(yes.probabilities) == pytest.approx(1)
    assert yes.usage.generated_tokens == 0
    assert not descriptions


def test_the_choice_is_empty_below_min_confidence(robot):
    fields = {'question': ANIMAL, 'choices': ['a polar bear', 'a cat', 'a dog']}
    assert robot.ask(**fields).choice == 'a cat'
    robot.override('min_confidence', 1, 0.6)
    answer = robot.ask(**fields)
    assert (answer.status, answer.choice, answer.text) == (Status.OK, '', 'a cat')


def test_a_schema_gives_json_that_validates(robot):
    properties = {'animal': {'enum': ['dog', 'cat']}, 'alive': {'type': 'boolean'}}
    schema = {'type': 'object', 'properties': properties, 'required': list(properties)}
    schema['additionalProperties'] = False
    answer = robot.ask(question=ANIMAL, json_schema=json.dumps(schema))
    assert json.loads(answer.text).keys() == {'animal', 'alive'}
    assert json.loads(answer.text)['animal'] == 'cat'


def test_a_question_by_topic_is_spoken_a_sentence_at_a_time(robot):
    sentences, descriptions = robot.listen(String, 'sentence'), robot.listen(String, 'description')
    publisher = robot.node.create_publisher(String, '/vlm/question', 1)
    robot.wait_for(publisher.get_subscription_count, 'the subscription')
    robot.pause(0.3)
    publisher.publish(String(data='Describe this picture in detail.'))
    robot.wait_for(lambda: descriptions, 'the description')
    words = descriptions[0].data.split()
    robot.wait_for(lambda: ' '.join(s.data for s in sentences).split() == words, 'the sentences')
    assert len(sentences) > 1
    assert sentences[0].data.endswith('.')


def test_the_annotated_frame_keeps_the_picture_and_gains_the_text(robot):
    shown = robot.listen(CompressedImage, 'annotated/compressed', 1)
    answer = robot.ask(question=ANIMAL)
    robot.wait_for(lambda: shown, 'the annotated frame')
    difference = np.abs(frames.decode(shown[0]).astype(int) - CAT)
    assert shown[0].header.frame_id == answer.header.frame_id
    assert difference[:200].mean() < 5
    assert difference[-20:].mean() > 30


def test_a_model_that_cannot_locate_says_so(robot):
    answer = robot.ask(question='the cat', locate=True)
    assert answer.status is Status.BAD_REQUEST
    assert 'cannot locate' in answer.error


def test_roi_picks_a_part_of_the_callers_own_image(robot):
    both = image(np.hstack([CAT[:300, :400], COFFEE[50:350, 100:500]]), 'mine')
    right = RegionOfInterest(x_offset=400, width=400, height=300)
    answer = robot.ask(
        question='What is this?', choices=['cat', 'coffee'], images=[both], roi=right
    )
    assert (answer.choice, answer.camera, answer.header.frame_id) == ('coffee', '', 'mine')
