import json

import pytest

from axvlm_ros.dispatch import Settings
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.expectations import ExpectedText
from axvlm_ros.replay.spec import read_spec
from test.replay.commands import axvlm, verdicts, write_tour

DOOR = {
    'type': 'object',
    'properties': {'open': {'type': 'boolean'}, 'locked': {'enum': ['yes', 'no']}},
    'required': ['open', 'locked'],
    'additionalProperties': False,
}
DOOR_YAML = """
      type: object
      properties: {<<: {open: {type: boolean}}, locked: {enum: [yes, no]}}
      required: [open, locked]
      additionalProperties: false"""


@pytest.fixture
def read(tmp_path):
    def read(*lines):
        text = 'source: door.jpg\nchecks:\n  - ' + '\n    '.join(lines)
        (tmp_path / 'door.yaml').write_text(text)
        return read_spec(tmp_path / 'door.yaml', Settings())

    (tmp_path / 'door.json').write_text(json.dumps(DOOR), encoding='utf-16')
    return read


@pytest.mark.parametrize(
    'schema', [DOOR_YAML, json.dumps(DOOR), f"'{json.dumps(DOOR)}'", 'door.json']
)
def test_a_schema_is_a_mapping_json_or_a_file(schema, read, tmp_path):
    spec = read(f'json_schema: {schema}', 'contains: open')
    assert json.loads(spec.checks[0].query.json_schema) == DOOR
    assert (tmp_path / 'door.json' in spec.sources) == (schema == 'door.json')


@pytest.mark.parametrize(
    ('schema', 'typed', 'text'),
    [
        ('door.json', '{locked: no, open: Yes}', '{"locked": "no", "open": true}'),
        ('{}', '[1, 1.5e1, "2", 007, 1:30, on]', '[1, 15.0, "2", "007", "1:30", "on"]'),
        ('{}', '[~, False, []]', '[null, false, []]'),
    ],
)
def test_yes_is_text_unless_the_schema_wants_a_boolean(schema, typed, text, read):
    assert read(f'json_schema: {schema}', f'equals: {typed}').checks[0].expectation.equals == text


@pytest.mark.parametrize(
    ('equals', 'text', 'mismatch'),
    [
        ('{"a": 1, "b": [true]}', '{"b":[true],"a":1.0}', ''),
        ('{"a": 1, "b": [true]}', '{"a":1,"b":[1]}', "differs in 'b'"),
        ('{"a": 1}', '{"a":1,"b":null}', "differs in 'b'"),
        ('[1, 2]', '[2,1]', 'is another value'),
        ('0', 'false', 'is another value'),
        ('"Cat"', '"cat"', 'is another value'),
        ('null', 'null', ''),
        ('1', 'one', 'is no JSON'),
    ],
)
def test_answers_are_compared_as_whole_json_values(equals, text, mismatch):
    assert (
        ExpectedText(equals=equals).mismatch(Answer(text=text)).partition('which ')[2] == mismatch
    )


@pytest.mark.parametrize(
    ('lines', 'words'),
    [
        (['equals: 1'], ":3: 'equals' compares JSON"),
        (['json_schema: door.json'], ":3: the check expects nothing; give 'equals'"),
        (['json_schema: door.json', 'expect: yes'], ":4: .*write 'equals'"),
        (['json_schema: door.json', 'find: door'], ":3: 'json_schema' does not go with 'find'"),
        (['equals: 1', 'json_schema: typo.json'], ':4: Cannot read the schema .*typo.json'),
        (['equals: 1', 'json_schema: {type: bool}'], ':4: json_schema'),
        (['equals: 1', 'json_schema: [boolean]'], ':4: json_schema .*must be a JSON object'),
        (['json_schema: {}', 'equals: {a: 1, a: 2}'], ":4: 'a' is given twice"),
        (['json_schema: {}', 'equals: 1e999'], ':4: .*too large'),
        (['json_schema: door.json', 'equals: {open: true}'], ':4: no answer can equal .*locked'),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(lines, words, read):
    with pytest.raises(BadRequestError, match=r'door\.yaml' + words):
        read(*lines)


def test_the_real_model_answers_to_the_schema(seen, tmp_path):
    (spec := write_tour(tmp_path)).write_text("""
source: tour.mcap
checks:
  - &cat
    name: cat
    at: 0
    question: What animal is this?
    json_schema: {type: object, properties: {animal: {enum: [dog, cat]}}, required: [animal]}
    equals: {animal: cat}
  - {<<: *cat, name: with a text key that fails, not_contains: cat}
""")
    axvlm('test', spec, '--junit', tmp_path / 'junit.xml')
    assert list(verdicts(tmp_path / 'junit.xml').values()) == [True, False]
