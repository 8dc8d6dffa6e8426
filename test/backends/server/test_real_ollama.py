"""The client against a real Ollama with SmolVLM."""

import json

import pytest
from PIL import Image

from axvlm_ros import load
from axvlm_ros.engine import Request
from axvlm_ros.errors import BadRequestError
from test.backends.server.ollama import CONTEXT, ollama_server
from test.pictures import CAT

ANIMAL = 'What animal is this?'


@pytest.fixture(scope='module')
def url():
    with ollama_server() as served:
        yield served


@pytest.fixture
def vlm(url):
    return load(url, server_model='smolvlm')


def test_it_sees_the_picture_and_streams(vlm):
    pieces = []
    answer = vlm.answer(Request(ANIMAL, [CAT], max_tokens=12), on_piece=pieces.append)
    assert ''.join(pieces) == answer.text != pieces[0]
    assert 'cat' in answer.text.lower()


def test_decisions_have_probabilities(vlm):
    cat, car = vlm.check(CAT, ['Is there a cat?', 'Is there a car?'])
    assert cat > 0.8 > 0.2 > car
    answer = vlm.choose(CAT, ANIMAL, ['horse', 'cat'], max_tokens=1)
    assert (answer.choice, sum(answer.probabilities)) == ('cat', pytest.approx(1))


def test_it_follows_a_schema(vlm):
    assert json.loads(vlm.ask(CAT, ANIMAL, json_schema={'enum': ['cat', 'dog']}).text) == 'cat'


def test_a_4k_frame_is_seen(vlm):
    assert vlm.check(Image.fromarray(CAT).resize((3840, 2160)), ['Is there a cat?'])[0] > 0.8


def test_pictures_are_all_seen_or_refused(vlm):
    none, one, two = (vlm.ask([CAT] * n, max_tokens=1).usage.prompt_tokens for n in range(3))
    assert two - one == pytest.approx(one - none, abs=2)
    assert two - one > 10
    with pytest.raises(BadRequestError, match='keep 2 of the 8 pictures'):  # 768 tokens each.
        vlm.ask([CAT] * 8)


def test_a_prompt_beyond_the_context_is_refused(vlm):
    with pytest.raises(BadRequestError, match='cut off the start'):
        vlm.ask(None, '1 ' * CONTEXT)


def test_a_model_without_vision_is_refused(url):
    with pytest.raises(BadRequestError, match='takes no pictures'):
        load(url, server_model='blind').ask(CAT)


def test_thinking_is_turned_off_once_it_has_used_up_the_tokens(url, caplog):
    question = 'Describe the animal in detail.'
    answer = load(url, server_model='thinker').ask(CAT, question, max_tokens=2)
    assert caplog.text.count('asking it not to reason') == 1
    told = load(url, server_model='thinker', server_extra_body='{"reasoning_effort": "none"}')
    assert told.ask(CAT, question, max_tokens=2).text == answer.text != ''
    assert caplog.text.count('asking it not to reason') == 1
