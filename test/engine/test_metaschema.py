"""The quick metaschema check, against jsonschema's own."""

from itertools import product

import jsonschema
import pytest

from axvlm_ros.engine.metaschema import check_against_metaschema
from axvlm_ros.errors import BadRequestError

KEYWORDS = (
    '$anchor $defs $id $ref additionalProperties allOf contentSchema definitions dependencies '
    'dependentRequired enum exclusiveMinimum items maxLength multipleOf not pattern '
    'patternProperties prefixItems properties required title type unevaluatedItems uniqueItems'
)
VALUES = [
    None, True, -1, 0, 2, 0.5, 'string', '(', 'a#b', [], ['null'], ['null', 'null'], [{}], [1],
    {}, {'a': ['b']}, {'(': {}}, {'a': {'type': 5}}, {'type': 'nonsense'},
]  # fmt: skip


def accepts(check, schema):
    try:
        check(schema)
    except (BadRequestError, jsonschema.SchemaError):
        return False
    return True


@pytest.mark.parametrize('draft', ['3', '4', '6', '7', '201909', '202012'])
def test_it_accepts_what_jsonschema_accepts(draft):
    reference = getattr(jsonschema, f'Draft{draft}Validator')
    for keyword, value in product(KEYWORDS.split(), VALUES):
        schema = {'$schema': reference.META_SCHEMA['$schema'], 'items': {keyword: value}}
        expected = accepts(reference.check_schema, schema)
        assert accepts(check_against_metaschema, schema) == expected, schema
