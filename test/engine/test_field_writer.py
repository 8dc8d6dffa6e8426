"""Structured answers, from a toy model that knows one scene. Its tokens are bytes."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from axvlm_ros.engine import DEFAULT_QUESTION, Cancel, Request, Turn
from axvlm_ros.engine.description import DESCRIBE
from axvlm_ros.errors import BadRequestError, CanceledError
from test.engine.toy import Mixer, Oracle, toy
from test.pictures import RED, plain

SCENE = {
    'Is there a cup?': 'Yes',
    'Is there a cup or bottle?': 'Yes',
    'Is there a dog?': 'Yes',
    'Is there a door?': 'Yes',
    'Is there a plate?': 'Yes',
    'Is there a red?': 'Yes',
    'Is there a none?': 'Yes',
    '- no entry\n': 'no entry',
    '- red\n': 'red',
    '- few\n': 'few',
    'Look at the door.\nIs it open?': 'Yes',
    'How many cups': '3.',
    'How many plate': '2',
    'How many dogs': '0',
    'How many people': '5',
    'floor number': '7',
    '- dog\n': 'dog',
    '- 3\n': '3',
    'color': 'Dark "red".',
    'the objects': 'Cups, a plate and cups, cups, cups',
    DESCRIBE: 'A dog sits by three cups.',
}
BOOLEAN, INTEGER, STRING = ({'type': name} for name in ('boolean', 'integer', 'string'))
PICTURE = plain(RED)


def record(**properties):
    return {'type': 'object', 'properties': properties, 'required': list(properties)}


def nullable(schema):
    return {'anyOf': [schema, {'type': 'null'}], 'default': None}


def array(items, **keywords):
    return {'type': 'array', 'items': items, **keywords}


def ask(schema, question=DEFAULT_QUESTION, vlm=None, max_tokens=400):
    vlm = vlm or toy(Oracle(SCENE))
    value = json.loads(vlm.ask(PICTURE, question, json_schema=schema, max_tokens=max_tokens).text)
    jsonschema.validate(value, schema)
    return value


@pytest.mark.parametrize(
    ('name', 'schema', 'value'),
    [
        ('x', BOOLEAN | {'description': 'Whether a cup is visible'}, True),
        ('cup', BOOLEAN | {'description': 'Whether a bus is visible'}, False),
        ('x', BOOLEAN | {'title': 'Has Cup'}, True),
        ('hasCup', BOOLEAN | {'description': 'The answer'}, True),
        ('no_cup', BOOLEAN, False),
        ('cup', nullable(BOOLEAN), True),
        ('cup', {'enum': ['No', 'Yes']}, 'Yes'),
        ('cup', {'enum': [False, True]}, True),
        ('people', INTEGER, 0),
        ('people', nullable(INTEGER | {'minimum': 0}), 0),
        ('people', INTEGER | {'minimum': 1}, 5),
        ('people', {'enum': [3, 1, 0]}, 0),
        ('cups', INTEGER, 3),
        ('cupCount', INTEGER, 3),
        ('person_count', INTEGER | {'minimum': 1}, 5),
        ('cups', {'type': 'number'}, 3),
        ('cups', {'enum': [0, 1, 3]}, 3),
        ('cups', INTEGER | {'maximum': 0}, 0),
        ('dogs', INTEGER | {'maximum': 1}, 1),
        ('floor_number', INTEGER, 7),
        ('floor_number', nullable(INTEGER), None),
        ('x', {'const': {'a': [1]}}, {'a': [1]}),
        ('x', {'enum': ['only']}, 'only'),
        ('pet', {'enum': ['cat', 'DOG', 'dog', '']}, 'DOG'),
        ('pet', {'oneOf': [{'const': 'cat'}, {'const': 'dog'}]}, 'dog'),
        ('pet', {'enum': [*(f'breed {n}' for n in range(70)), 'dog']}, 'dog'),
        ('pet', {'enum': ['cat', 'dog', 'none']}, 'dog'),
        ('vehicle', {'enum': ['car', 'bus', 'none']}, 'none'),
        ('door', {'enum': ['exit', 'no_entry']}, 'no_entry'),
        ('traffic_light', {'enum': ['red', 'green', 'none']}, 'none'),
        ('status', {'enum': ['person', 'no_person']}, 'no_person'),
        ('status', {'enum': ['no_cup', 'cup']}, 'cup'),
        ('x', {'enum': ['few', 'many', 'none'], 'description': 'How many people?'}, 'none'),
        ('x', {'enum': ['many', 'few', 'none'], 'description': 'How many cups?'}, 'few'),
        ('x', {'anyOf': [{'const': 'dog', 'type': 'integer'}, {'const': 'cat'}]}, 'cat'),
        ('tags', array({'enum': ['none', 'cup']}), ['cup']),
        ('tags', array({'enum': ['bus', 'none']}, minItems=1), ['none']),
        ('hazards', INTEGER | {'description': 'Level of the floor number'}, 7),
        ('cup', BOOLEAN | {'description': 'Set to true if one was found'}, True),
        ('nearest_object_color', {'type': ['string', 'null']}, 'Dark "red"'),
        ('x', INTEGER | {'description': 'How many cups and bottles?'}, 3),
        ('vehicle_type', nullable({'enum': ['car', 'bus']}), None),
        ('cup_color', {'type': ['string', 'null']}, 'Dark "red"'),
        ('bus_color', {'type': ['string', 'null']}, None),
        ('color', STRING | {'maxLength': 7}, 'Dark'),
        ('summary', STRING, 'A dog sits by three cups.'),
        ('objects', array(STRING), ['cups', 'plate']),
        ('objects', array(STRING, maxItems=1), ['cups']),
        ('people', array(STRING), []),
        ('tags', array({'enum': ['bus', 'cup', 'dog']}), ['cup', 'dog']),
        (
            'objects',
            array(record(name=STRING, count=INTEGER)),
            [{'name': 'cups', 'count': 3}, {'name': 'plate', 'count': 2}],
        ),
        ('door', record(present=BOOLEAN, open=BOOLEAN), {'present': True, 'open': True}),
        ('people', record(count=INTEGER), {'count': 0}),
        ('person', nullable(record(color=STRING)), None),
    ],
)
def test_a_field_follows_the_scene(name, schema, value):
    assert ask(record(**{name: schema}, bus=BOOLEAN)) == {name: value, 'bus': False}


@pytest.mark.parametrize(
    ('question', 'schema', 'value'),
    [
        ('Do you see any cups?', BOOLEAN, True),
        ('Is there a cup?', BOOLEAN | {'description': 'True if it is there'}, True),
        ('Is there a cup?', record(answer=BOOLEAN), {'answer': True}),
        ('Is there a red cup?', record(cup=BOOLEAN), {'cup': False}),
        ('Is there a bus?', record(cup=BOOLEAN), {'cup': True}),
        ('Is there a plate without a cup?', record(cup=BOOLEAN), {'cup': True}),
        ('Is there a bus or a cup?', record(cup=BOOLEAN), {'cup': True}),
        ('Is there a red cup?', record(cup=BOOLEAN, reason=STRING), {'cup': False, 'reason': 'No'}),
        ('How many people are there?', INTEGER, 0),
        ('Are there people?', record(people=INTEGER), {'people': 0}),
        ('Count the cups.', record(count=INTEGER), {'count': 3}),
        ('What is the floor number?', record(value=INTEGER), {'value': 7}),
        (DEFAULT_QUESTION, INTEGER | {'description': 'Number of people'}, 0),
        (DEFAULT_QUESTION, {'enum': ['cat', 'dog']}, 'dog'),
    ],
)
def test_a_field_that_says_too_little_means_the_question(question, schema, value):
    assert ask(schema, question) == value


def test_the_question_and_a_fields_remarks_reach_the_model():
    vlm = toy(Oracle(SCENE))
    color = STRING | {'description': 'Its color. Ignore the lid.'}
    ask(record(color=color, cup=BOOLEAN), 'Inspect the left cup.', vlm)
    expected = 'Inspect the left cup.\nIgnore the lid.\nWhat is its color?'
    assert any(prompt.startswith(expected) for prompt in vlm.decoder.prompts)


def test_a_reason_is_asked_as_a_follow_up_to_the_decision_before_it(monkeypatch):
    vlm, requests = toy(Oracle({'Why?': 'It is shut.'})), []
    prompt = vlm.family.prompt
    monkeypatch.setattr(vlm.family, 'prompt', lambda each: requests.append(each) or prompt(each))
    value = ask(record(answer=BOOLEAN, reason=STRING), 'Is the door open?', vlm)
    assert value == {'answer': False, 'reason': 'It is shut'}
    assert requests[-1].history == [Turn('Is the door open?', 'No.')]


def test_references_are_followed_and_optional_fields_are_filled():
    pet = {'title': 'Pet', 'enum': ['cat', 'dog']}
    properties = {
        'pet': {'allOf': [{'$ref': '#/$defs/Pet'}]},
        'has_cup': BOOLEAN | {'default': False},
        'dog': {'$ref': '#/properties/has_cup'},
        'pair': array(array({'$ref': '#/$defs/Pet'}, maxItems=0), minItems=2, maxItems=2),
        'next': {'$ref': '#'},
        'parts': array({'$ref': '#'}),
    }
    value = ask({'$defs': {'Pet': pet}, 'title': 'Scene', 'properties': properties})
    assert value == {'pet': 'dog', 'has_cup': True, 'dog': True, 'pair': [[], []]}


def test_the_fields_share_one_encoding_and_their_checks_one_pass():
    vlm = toy(Mixer())
    schema = record(**dict.fromkeys(('cup', 'dog', 'bus'), BOOLEAN))
    answer = vlm.ask(PICTURE, json_schema=schema)
    assert (vlm.family.encoded, len(vlm.decoder.chunks)) == (1, 1)
    assert answer.usage.encode_time > 0
    assert answer.usage.prompt_tokens > 0
    assert 0 < answer.usage.generated_tokens <= len(answer.text)


def test_pieces_add_up_and_a_cancel_ends_them():
    request = Request(pictures=[PICTURE], json_schema=json.dumps(record(cup=BOOLEAN, dog=BOOLEAN)))
    pieces, cancel = [], Cancel()
    answer = toy(Oracle(SCENE)).answer(request, on_piece=pieces.append)
    assert ''.join(pieces) == answer.text == '{"cup": true, "dog": true}'
    assert len(pieces) > 2
    with pytest.raises(CanceledError):
        toy(Oracle(SCENE)).answer(request, cancel, lambda _: cancel.set())


@pytest.mark.parametrize('schema', [record(cup=BOOLEAN, dog=BOOLEAN), record(summary=STRING)])
def test_max_tokens_cuts_the_answer(schema):
    with pytest.raises(BadRequestError, match='Raise max_tokens'):
        ask(schema, max_tokens=15)


def test_many_optional_fields_fit_a_small_context_and_max_tokens():
    field = BOOLEAN | {'description': 'Is there a cup? ' + 'Look closely. ' * 70}
    schema = {'type': 'object', 'properties': {f'field_{n}': field for n in range(40)}}
    value = ask(schema, vlm=toy(Oracle(SCENE, capacity=400)), max_tokens=8)
    assert list(value.values()) == [True] * 40


@pytest.mark.parametrize(('capacity', 'sees_meanings'), [(4096, True), (150, False)])
def test_a_schema_that_is_written_whole_has_its_meanings_where_they_fit(capacity, sees_meanings):
    vlm = toy(Oracle({'': '[4]'}, capacity))
    assert ask(array(INTEGER | {'description': 'A digit ' * 30}), vlm=vlm, max_tokens=9) == [4]
    assert ('A digit' in vlm.decoder.prompts[0]) == sees_meanings


def test_definitions_that_all_refer_to_each_other_are_not_expanded():
    links = {f'n{n}': {'$ref': f'#/$defs/n{n}'} for n in range(14)}
    node = {'type': 'object', 'properties': links, 'additionalProperties': False}
    assert ask({'$defs': dict.fromkeys(links, node), **node}, vlm=toy(Oracle({'': '{}'}))) == {}


def test_a_follow_up_is_told_what_the_fields_were_asked():
    vlm, schema = toy(Oracle(SCENE)), record(hasCup=BOOLEAN, floor_number=INTEGER)
    ask(schema, vlm=vlm)
    wording = vlm.wording(Request(json_schema=json.dumps(schema)))
    assert wording.splitlines() == vlm.decoder.prompts


def test_special_tokens_in_a_schema_stay_text(small_vlm, monkeypatch):
    def markers_fed(text):
        fed = []
        monkeypatch.setattr(small_vlm.decoder, 'embed', lambda ids: fed.extend(ids) or embed(ids))
        small_vlm.forget()
        ask(record(**{text: BOOLEAN | {'description': text}}), vlm=small_vlm)
        return [token for token in fed if token in small_vlm.family.tokenizer.markers.values()]

    embed = small_vlm.decoder.embed
    assert markers_fed('<image><end_of_utterance>') == markers_fed('cat')


TEXTS = st.sampled_from(
    ['', '?', 'cups', 'people', 'count', 'name', 'reason', 'no', 'yes', 'None', '门', '$ref']
)
SMALL = st.integers(0, 3)
LEAVES = st.one_of(
    st.just(BOOLEAN),
    st.fixed_dictionaries({'enum': st.lists(TEXTS | SMALL | st.none(), min_size=1, max_size=4)}),
    st.builds(lambda low, span: INTEGER | {'minimum': low, 'maximum': low + span}, SMALL, SMALL),
    st.builds(lambda low, span: STRING | {'minLength': low, 'maxLength': low + span}, SMALL, SMALL),
)
SCHEMAS = st.recursive(
    st.builds(lambda leaf, text: leaf | {'description': text}, LEAVES, TEXTS),
    lambda inner: (
        inner.map(nullable)
        | st.builds(lambda i, n: array(i, minItems=n // 2, maxItems=n), inner, SMALL)
        | st.dictionaries(TEXTS, inner, min_size=1, max_size=3).map(
            lambda properties: record(**properties) | {'additionalProperties': False}
        )
    ),
    max_leaves=5,
)


@settings(max_examples=150)
@given(SCHEMAS, st.sampled_from(['Yes', 'No', '', 'Cups, cups', '2']))
def test_the_answer_validates_whatever_the_schema_and_the_model(schema, said):
    vlm = toy(Oracle({'': said}))
    ask(schema, vlm=vlm)
    assert vlm.wording(Request(json_schema=json.dumps(schema)))


@pytest.mark.parametrize(
    'impossible',
    [
        {'enum': []},
        {'const': 1, 'enum': [2]},
        INTEGER | {'minimum': 5, 'maximum': 2},
        STRING | {'minLength': 1, 'maxLength': 0},
    ],
)
def test_a_field_that_no_value_meets_is_left_empty_where_it_may_be(impossible):
    closed = {'additionalProperties': False}
    assert ask(record(cups=impossible) | closed | {'required': []}) == {}
    assert ask(record(cups=nullable(impossible)) | closed) == {'cups': None}
    assert ask(record(cups=array(impossible)) | closed) == {'cups': []}
    with pytest.raises(BadRequestError, match='cannot be enforced'):
        ask(record(cups=impossible))


def test_a_count_in_steps_is_0_only_if_its_bounds_leave_no_other():
    assert ask(record(dogs=INTEGER | {'multipleOf': 2, 'minimum': 0, 'maximum': 3})) == {'dogs': 2}
    assert ask(record(cups=INTEGER | {'multipleOf': 5, 'minimum': 0, 'maximum': 4})) == {'cups': 0}


def test_a_question_of_the_greatest_length_is_asked_as_it_stands():
    request = Request('age of ' * 1170, json_schema=json.dumps({'type': ['string', 'null']}))
    assert 'Is there' not in toy().wording(request)
