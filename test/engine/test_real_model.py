"""The Python API, schemas and the tokenizer, on real weights."""

import json

import jsonschema
import pytest
import tokenizers
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from axvlm_ros import Answer
from axvlm_ros.engine import JsonTokenizer
from axvlm_ros.errors import BadRequestError
from test.pictures import CAT

SCHEMAS = [
    {'type': 'integer', 'minimum': 3, 'maximum': 7},
    {'type': 'string', 'pattern': '^门[a-c]{2}$'},
    {'type': 'array', 'items': {'type': 'string', 'maxLength': 9}, 'minItems': 2, 'maxItems': 3},
    {'enum': ['<end_of_utterance>']},
    {
        'type': 'object',
        'properties': {'safe': {'type': 'boolean'}, 'next': {'$ref': '#/$defs/move'}},
        'required': ['safe', 'next'],
        'additionalProperties': False,
        '$defs': {'move': {'enum': ['stop', 'go']}},
    },
]


def test_a_path_a_pillow_image_and_an_array_give_the_same_answer(small_vlm, tmp_path):
    Image.fromarray(CAT).save(tmp_path / 'cat.png')
    pictures = (CAT, Image.fromarray(CAT), tmp_path / 'cat.png', [str(tmp_path / 'cat.png')])
    texts = {small_vlm.ask(each, 'What animal is this?', max_tokens=8).text for each in pictures}
    assert texts == {''.join(small_vlm.stream(CAT, 'What animal is this?', max_tokens=8))}
    assert 'cat' in texts.pop().lower()


def test_decisions_see_the_picture(small_vlm):
    cat, bus = small_vlm.check(CAT, ['Is there a cat?', 'Is there a bus?'])
    assert cat > 0.8 > 0.2 > bus
    answer = small_vlm.choose(CAT, 'What animal is this?', ['polar bear', 'dog', 'cat'])
    assert answer.choice == 'cat'
    assert Answer.from_json(json.loads(json.dumps(answer.to_json()))) == answer


@pytest.mark.parametrize('schema', SCHEMAS)
def test_an_answer_validates_even_when_sampled_wildly(small_vlm, schema):
    answer = small_vlm.ask(CAT, json_schema=schema, temperature=3.0, seed=0)
    jsonschema.validate(json.loads(answer.text), schema)
    assert answer.finish_reason == 'stop'


@pytest.mark.parametrize(
    ('schema', 'words'),
    [
        ({'type': 'array', 'minItems': 50}, 'Raise max_tokens'),
        ({'type': 'nonsense'}, 'not a valid schema'),
        ({'type': 'array', 'uniqueItems': True}, 'cannot be enforced'),
        ({'type': 'integer', 'minimum': 2, 'maximum': 1}, 'cannot be enforced'),
        ('[1]', 'must be a JSON object'),
    ],
)
def test_a_schema_that_cannot_be_met_is_never_an_ok_answer(small_vlm, schema, words):
    with pytest.raises(BadRequestError, match=words):
        small_vlm.ask(CAT, json_schema=schema, max_tokens=4)


@given(data=st.data())
def test_typed_markers_stay_text(small_vlm, data):
    tokenizer = small_vlm.family.tokenizer
    pieces = st.sampled_from(sorted(tokenizer.markers)) | st.text('ab <>|\n门', max_size=4)
    text = ''.join(data.draw(st.lists(pieces, max_size=5)))
    ids = tokenizer.encode(text)
    assert not set(ids) & set(tokenizer.markers.values())
    assert tokenizer.decode(ids) == text


def test_a_marker_that_merges_can_reach_stays_text(tmp_path):
    vocabulary = {'<': 0, 's': 1, '>': 2, '<s': 3, '<s>': 4}
    made = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [('<', 's'), ('<s', '>')]))
    made.add_special_tokens(['<s>'])
    made.save(str(tmp_path / 'tokenizer.json'))
    assert JsonTokenizer(tmp_path / 'tokenizer.json').encode('<s>') == [0, 1, 2]
