"""What llama.cpp and Ollama say of a request on their own routes, scripted."""

import numpy as np
import pytest

from axvlm_ros import Turn, load
from axvlm_ros.errors import BadRequestError
from test.backends.server.scripted import STALL, Whole, answer, listing, says

PICTURE = np.zeros((8, 8, 3), np.uint8)


@pytest.fixture
def ollama(server):
    """It keeps the last three messages, and refuses a trial with "too long" in it."""

    def chat(body):
        if body.get('truncate') is False and 'too long' in str(body):
            return Whole(400, {'error': 'the input length exceeds the context length'})
        kept = body['messages'][-3:]
        info = {
            'rendered_template': ' '.join(each.get('content', '') for each in kept),
            'image_count': sum('images' in each for each in kept),
        }
        return Whole(200, {'_debug_info': info} if body.get('_debug_render_only') else {})

    server.listings = [listing({'id': 'someone/seer:latest', 'owned_by': 'someone'})]
    server.routes = {'/api/chat': chat, '/api/show': Whole(200, {'capabilities': ['vision']})}
    return load(server.url, server_model='someone/seer')


@pytest.mark.parametrize(
    ('pictures', 'question', 'turns', 'outcome'),
    [
        (3, 'What?', 0, 'keep 2 of the 3 pictures'),
        (1, 'What?', 1, 'keep 0 of the 1 pictures'),
        (0, 'What?', 2, 'drop the start of the conversation'),
        (2, 'too long', 0, 'cut off the start'),
        (0, 'too long' * 200, 0, 'cut off the start'),
    ],
    ids=lambda value: str(value)[:9],
)
def test_what_ollama_would_cut_is_refused(ollama, server, pictures, question, turns, outcome):
    history = [Turn(f'Question {n}', 'Answer') for n in range(turns)]
    with pytest.raises(BadRequestError, match=f'{outcome}.*OLLAMA_CONTEXT_LENGTH'):
        ollama.ask([PICTURE] * pictures, question, history=history)
    assert '/v1/chat/completions' not in [seen.path for seen in server.seen]
    assert ollama.ask([PICTURE] * 2).text == 'Hello'


def test_a_model_without_vision_is_given_no_picture(ollama, server):
    server.routes['/api/show'] = Whole(200, {'capabilities': ['completion']})
    assert ollama.ask(None).text == 'Hello'
    with pytest.raises(BadRequestError, match='takes no pictures'):
        ollama.ask(PICTURE)


def test_an_ollama_whose_own_routes_are_hidden_still_answers(ollama, server):
    server.routes = {}
    assert ollama.ask([PICTURE] * 3).text == 'Hello'


def test_a_template_that_opens_no_reasoning_lets_the_first_answer_stream(server):
    server.listings = [listing({'id': 'served', 'owned_by': 'llamacpp'})]
    server.routes['/apply-template'] = Whole(200, {'prompt': 'Assistant:'})
    server.replies = [[says('A'), STALL], answer('A cat.', '</think>', 'A dog.')]
    assert next(load(server.url).stream(None)) == 'A'
    server.routes['/apply-template'] = Whole(200, {'prompt': 'Assistant: <think>\n'})
    assert list(load(server.url).stream(None)) == ['A dog.']
