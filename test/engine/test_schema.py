"""Parsing a schema and validating an answer, whatever they cost."""

import json

import pytest

from axvlm_ros.engine import Cancel, grammar, schema
from axvlm_ros.engine.grammar import compile_schema
from axvlm_ros.engine.schema import check_against_schema, parse_schema
from axvlm_ros.errors import BadRequestError, ModelError
from test.engine.schemas import BACKTRACKS, REALISTIC, SENTENCE, doubled, nested

DRAFT7 = 'http://json-schema.org/draft-07/schema#'
KEYED = {SENTENCE: 1}
BRANCH = {'items': {'$ref': '#'}, 'type': 'array'}


def compact(value):
    return json.dumps(value, separators=(',', ':'))


def validate(json_schema, value):
    check_against_schema(compact(json_schema), compact(value), 'stop', Cancel())


@pytest.mark.parametrize(('json_schema', 'value'), REALISTIC.values(), ids=REALISTIC)
def test_a_realistic_schema_compiles_and_validates(json_schema, value):
    compile_schema(compact(json_schema))
    validate(json_schema, value)
    with pytest.raises(ModelError, match='breaks json_schema'):
        validate(json_schema, 0.5)


@pytest.mark.parametrize(
    ('json_schema', 'limit'),
    [
        ({'anyOf': [{}] * 16_000}, '2,000 JSON values'),
        ({'properties': {'enum': {'anyOf': [{}] * 2000}}}, '2,000 JSON values'),
        ({'dependentRequired': {'enum': list(map(str, range(2000)))}}, '2,000 JSON values'),
        ({'enum': list(range(5001))}, '5,001 enum values'),
        (nested(64, lambda inner: {'items': inner}, {}), '64 levels'),
        ({'anyOf': [{'pattern': 'a' * 5000}] * 2}, '8,192 characters'),
        (doubled(40), '10,000 subschemas'),
        (doubled(40, 'oneOf'), '10,000 subschemas'),
        (doubled(40, 'prefixItems'), '10,000 subschemas'),
    ],
)
def test_a_schema_beyond_a_limit_is_refused_with_that_limit(json_schema, limit):
    with pytest.raises(BadRequestError, match=limit):
        parse_schema(compact(json_schema))


@pytest.mark.parametrize(
    ('json_schema', 'value'),
    [
        ({'pattern': BACKTRACKS}, SENTENCE),
        ({'patternProperties': {BACKTRACKS: {}}}, KEYED),
        ({'additionalProperties': False, 'patternProperties': {BACKTRACKS: {}}}, KEYED),
        ({'unevaluatedProperties': False, 'patternProperties': {BACKTRACKS: {}}}, KEYED),
        ({'propertyNames': {'pattern': BACKTRACKS}}, KEYED),
        ({'items': {'$schema': DRAFT7, 'pattern': BACKTRACKS}}, [SENTENCE]),
        ({'oneOf': [BRANCH, BRANCH]}, nested(40, lambda inner: [inner], 0)),
        ({'uniqueItems': True}, [{'n': n} for n in range(20_000)]),
    ],
)
def test_validation_ends_at_its_time_limit(json_schema, value, monkeypatch):
    monkeypatch.setattr(schema, 'MAX_VALIDATION_SECONDS', 0.1)
    with pytest.raises(BadRequestError, match=r'more than 0\.1 s of CPU time to validate'):
        validate(json_schema, value)


@pytest.mark.parametrize(
    ('json_schema', 'remedy'),
    [
        ({'$ref': '#'}, 'leads back to itself'),
        ({'$ref': 'other.json'}, 'put it in \\$defs'),
        ({'pattern': '(?<=a+)b'}, 'look-behind'),
    ],
)
def test_a_schema_that_cannot_be_applied_is_a_bad_request(json_schema, remedy):
    with pytest.raises(BadRequestError, match=remedy):
        validate(json_schema, 'text')


@pytest.mark.parametrize('text', ['NaN', '-Infinity', '[' * 5000, '1 2'], ids=lambda text: text[:9])
def test_an_answer_that_is_not_json_is_the_fault_of_the_model(text):
    with pytest.raises(ModelError, match='breaks json_schema'):
        check_against_schema('{"type": "number", "maximum": 1}', text, 'stop', Cancel())


def test_a_form_that_referencing_misreads_still_validates():
    json_schema = {'$schema': DRAFT7, 'dependencies': {'a': {'required': ['b']}, 'b': ['c']}}
    validate(json_schema, {'a': 1, 'b': 2, 'c': 3})
    with pytest.raises(ModelError, match="'c' is a dependency"):
        validate(json_schema, {'a': 1, 'b': 2})


def test_a_small_schema_that_is_costly_to_compile_is_refused(monkeypatch):
    monkeypatch.setattr(grammar, 'MAX_COMPILE_SECONDS', 0.05)
    wide_ranges = {'type': 'string', 'pattern': '(?i)' + '[\0-\uffff]' * 1600}
    with pytest.raises(BadRequestError, match=r'more than 0\.05 s of CPU time to compile'):
        compile_schema(compact(wide_ranges))


def test_choices_that_multiply_out_are_refused():
    pairs = [{'anyOf': [{'required': [f'a{n}']}, {'required': [f'b{n}']}]} for n in range(40)]
    with pytest.raises(BadRequestError, match='Simplify'):
        compile_schema(compact({'type': 'object', 'allOf': pairs}))
