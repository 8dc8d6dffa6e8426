"""Constrained decoding, on real weights."""

import json

import jsonschema
import pytest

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


@pytest.mark.parametrize('schema', SCHEMAS)
def test_an_answer_validates_even_at_a_high_temperature(small_vlm, schema):
    answer = small_vlm.ask(CAT, json_schema=schema, temperature=3.0, seed=0)
    jsonschema.validate(json.loads(answer.text), schema)
    assert answer.finish_reason == 'stop'


@pytest.mark.parametrize(
    ('schema', 'message'),
    [
        ({'type': 'array', 'minItems': 50}, 'Raise max_tokens'),
        ({'type': 'nonsense'}, 'not a valid schema'),
        ({'type': 'array', 'uniqueItems': True}, 'cannot be enforced'),
        ({'type': 'integer', 'minimum': 2, 'maximum': 1}, 'cannot be enforced'),
        ('[1]', 'must be a JSON object'),
    ],
)
def test_a_schema_that_cannot_be_met_is_never_an_ok_answer(small_vlm, schema, message):
    with pytest.raises(BadRequestError, match=message):
        small_vlm.ask(CAT, json_schema=schema, max_tokens=4)
