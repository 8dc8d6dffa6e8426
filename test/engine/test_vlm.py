"""The Python API, on real weights."""

import json

from PIL import Image

from axvlm_ros import Answer
from test.pictures import CAT


def test_a_path_a_pillow_image_and_an_array_give_the_same_answer(small_vlm, tmp_path):
    Image.fromarray(CAT).save(tmp_path / 'cat.png')
    pictures = (CAT, Image.fromarray(CAT), tmp_path / 'cat.png', [str(tmp_path / 'cat.png')])
    texts = set()
    for each in pictures:
        small_vlm.forget()  # A reused prefix rounds differently.
        texts.add(small_vlm.ask(each, 'What animal is this?', max_tokens=8).text)
    small_vlm.forget()
    assert texts == {''.join(small_vlm.stream(CAT, 'What animal is this?', max_tokens=8))}
    assert 'cat' in texts.pop().lower()


def test_decisions_see_the_picture(small_vlm):
    cat, bus = small_vlm.check(CAT, ['Is there a cat?', 'Is there a bus?'])
    assert cat > 0.8 > 0.2 > bus
    answer = small_vlm.choose(CAT, 'What animal is this?', ['polar bear', 'dog', 'cat'])
    assert answer.choice == 'cat'
    assert Answer.from_json(json.loads(json.dumps(answer.to_json()))) == answer
