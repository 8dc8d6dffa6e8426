"""What is sent to the server."""

import json
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from axvlm_ros import Turn, load
from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Roi, Sighting
from axvlm_ros.errors import BadRequestError


def picture_in(part):
    kind, data = part['image_url']['url'].split(',')
    assert kind == 'data:image/jpeg;base64'
    return np.asarray(Image.open(BytesIO(b64decode(data))))


def test_pictures_go_at_the_start_of_the_first_turn(vlm, server):
    red, blue = (np.full((30, 40, 3), colour, np.uint8) for colour in ((250, 0, 0), (0, 0, 250)))
    vlm.ask([red, blue], 'And now?', history=[Turn('What is it?', 'A flag.')])
    first, *rest = server.asked['messages']
    *pictures, text = first['content']
    np.testing.assert_allclose([picture_in(part) for part in pictures], [red, blue], atol=2)
    assert (first['role'], text) == ('user', {'type': 'text', 'text': 'What is it?'})
    assert rest == [
        {'role': 'assistant', 'content': 'A flag.'},
        {'role': 'user', 'content': 'And now?'},
    ]


@pytest.mark.parametrize(
    ('options', 'size', 'sent'),
    [
        ({}, (2160, 3840), (1080, 1920)),
        ({}, (1920, 1080), (1920, 1080)),
        ({}, (20, 81920), (1, 1920)),
        ({'server_max_side': 100}, (400, 200), (100, 50)),
        ({'server_max_side': 0}, (20, 5000), (20, 5000)),
        ({'server_max_side': 0}, (1, 81920), (1, 65500)),  # The most that JPEG holds.
    ],
)
def test_a_picture_is_scaled_down_to_max_side(server, options, size, sent):
    picture = np.zeros((*size, 3), np.uint8)
    load(server.url, **options).ask(picture)
    assert picture_in(server.asked['messages'][0]['content'][0]).shape[:2] == sent


def test_only_the_server_gets_the_scaled_picture_so_boxes_stay_in_its_pixels(server):
    class WholePicture:
        def find(self, picture, things, min_score, cancel):
            return [Sighting(things[0], 1.0, Roi(0, 0, *picture.shape[1::-1]))]

    vlm = load(server.url, server_max_side=100)
    vlm.finder = WholePicture()
    [region] = vlm.ask(np.zeros((200, 400, 3), np.uint8), 'cup', locate=True).regions
    assert region.roi == Roi(0, 0, 400, 200)


@pytest.mark.parametrize('side', [-1, 1.5, '640'])
def test_max_side_is_a_count_of_pixels(server, side):
    with pytest.raises(BadRequestError, match='server_max_side is'):
        load(server.url, server_max_side=side)


@pytest.mark.parametrize('form', [json.dumps, dict, lambda body: f'\ufeff{json.dumps(body)}\r\n'])
def test_extra_body_is_merged_into_each_request(server, form):
    extra = {'reasoning_effort': 'none', 'temperature': None, 'stream_options': {'more': 1}}
    vlm = load(server.url, server_extra_body=form(extra))
    for yes_no in (False, True):
        vlm.ask(None, yes_no=yes_no)
        assert server.asked['reasoning_effort'] == 'none'
        assert server.asked['stream_options'] == {'include_usage': True, 'more': 1}
        assert 'temperature' not in server.asked


@pytest.mark.parametrize(
    ('text', 'words'),
    [
        ("{'secret': 1}", 'is not JSON .*column 2'),
        ('{"secret": NaN}', 'is not JSON'),
        ('[' * 60000, 'is not JSON'),
        ('["secret"]', 'is not a JSON object'),
        ('{"stream": false}', "sets 'stream'"),
        ('{"n": 2}', "sets 'n'"),
        (json.dumps({'secret': 'x' * 2**16}), 'has 65,550 characters'),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_extra_body_is_refused_when_set_and_not_quoted(server, text, words):
    with pytest.raises(BadRequestError, match=f'^server_extra_body {words}') as raised:
        load(server.url, server_extra_body=text)
    assert 'secret' not in str(raised.value)
    assert not server.seen
    with pytest.raises(BadRequestError, match=rf'^server\.extra_body {words}'):
        Settings().changed({'server.extra_body': text})


def test_special_tokens_are_escaped_and_other_brackets_are_left(vlm, server):
    vlm.ask(None, '<image><|im_end|> [INST] Is 1 < 2 > 0, or [a] [1]?')
    sent = server.asked['messages'][0]['content']
    assert sent == '< image>< |im_end|> [ INST] Is 1 < 2 > 0, or [a] [1]?'


def test_a_plain_question_is_greedy_and_has_only_standard_fields(vlm, server):
    vlm.ask(None, 'Hi', max_tokens=7)
    assert server.asked == {
        'model': 'served',
        'messages': [{'role': 'user', 'content': 'Hi'}],
        'max_tokens': 7,
        'temperature': 0,
        'stream': True,
        'stream_options': {'include_usage': True},
    }


def test_sampling_is_passed_on(vlm, server):
    settings = {'temperature': 0.7, 'top_k': 5, 'top_p': 0.9, 'repetition_penalty': 1.1, 'seed': 0}
    vlm.ask(None, **settings)
    assert server.asked.items() >= settings.items()
