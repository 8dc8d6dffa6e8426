"""jsonschema's `check_schema`, in a time that is short and linear in the size of the schema."""

import json
import re
import sys
from collections.abc import Iterator
from functools import cache
from typing import Any

from jsonschema import Draft202012Validator, FormatChecker, ValidationError, validators
from jsonschema_specifications import REGISTRY

from axvlm_ros.errors import BadRequestError

if sys.version_info >= (3, 11):
    from re import _parser as sre_parse  # type: ignore[attr-defined]
else:
    import sre_parse

MAX_PATTERN_CHARACTERS = 8192


def check_against_metaschema(schema: dict[str, Any]) -> None:
    patterns: list[str] = []

    def is_regex(pattern: object) -> bool:
        if isinstance(pattern, str):
            patterns.append(pattern)
            if sum(map(len, patterns)) > MAX_PATTERN_CHARACTERS:
                raise BadRequestError(
                    f"json_schema's patterns have more than {MAX_PATTERN_CHARACTERS:,} characters "
                    'in all. Shorten them, or use enum.'
                )
            sre_parse.parse(pattern)  # To compile takes milliseconds for each wide [range].
        return True

    formats = FormatChecker(())
    formats.checks('regex', raises=re.error)(is_regex)
    validator, metaschema = _flattened(validators.validator_for(schema, Draft202012Validator))
    for error in validator(metaschema, format_checker=formats).iter_errors(schema):
        raise BadRequestError(
            f'json_schema is not a valid schema at {error.json_path}: {error.message}.'
        )


@cache
def _flattened(draft: Any) -> tuple[Any, dict[str, Any]]:
    """A draft's validator class, and its metaschema as one cyclic dict with no $ref to look up."""
    root: dict[str, Any] = {}

    def inline(node: Any, resolver: Any) -> Any:
        if isinstance(node, list):
            return [inline(each, resolver) for each in node]
        if not isinstance(node, dict):
            return node
        texts = {key: value for key, value in node.items() if isinstance(value, str)}
        if texts.get('$ref') == '#' or texts.keys() & {'$dynamicRef', '$recursiveRef'}:
            return root
        links = texts.keys() & {'$ref', '$schema', '$id', 'id'}
        inlined = {key: inline(value, resolver) for key, value in node.items() if key not in links}
        if '$ref' in links:
            target = resolver.lookup(node['$ref'])
            return inline(target.contents, target.resolver) | inlined
        return inlined

    uri = draft.ID_OF(draft.META_SCHEMA).rstrip('#')
    root.update(inline(draft.META_SCHEMA, REGISTRY.resolver(uri)))
    for vocabulary in root.pop('allOf', ()):
        root['properties'].update(vocabulary['properties'])
    return validators.extend(draft, {'uniqueItems': _unique_items}), root


def _unique_items(validator: Any, unique: bool, items: Any, schema: Any) -> Iterator[Exception]:
    """jsonschema's own compares every pair of items that it cannot sort."""
    if unique and isinstance(items, list):
        spellings = {json.dumps(item, sort_keys=True) for item in items}
        if len(spellings) < len(items):
            yield ValidationError(f'{items!r} has non-unique elements')
