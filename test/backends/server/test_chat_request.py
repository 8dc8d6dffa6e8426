"""What is sent to the server."""

from base64 import b64decode
from io import BytesIO

import numpy as np
from PIL import Image

from axvlm_ros import Turn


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


def test_a_picture_too_wide_for_jpeg_is_scaled(vlm, server):
    vlm.ask(np.zeros((20, 81920, 3), np.uint8))
    assert picture_in(server.asked['messages'][0]['content'][0]).shape == (1, 4096, 3)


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
