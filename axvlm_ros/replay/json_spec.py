"""The keys `json_schema` and `equals`: JSON as a spec writes it."""

import json
import math
import os
import re
from pathlib import Path
from typing import Any

import yaml

from axvlm_ros.engine import Cancel
from axvlm_ros.engine.sandbox import run_sandboxed
from axvlm_ros.engine.schema import MAX_SCHEMA_BYTES, MAX_VALIDATION_SECONDS, parse_schema
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.yaml_fields import Field

_WORDS = {'true': True, 'false': False, 'null': None, '~': None, '': None}
_YES_NO = {'yes': True, 'no': False}
_NUMBER = re.compile(r'[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?')
_MAX_FILE_BYTES = 4 * MAX_SCHEMA_BYTES + 4  # As UTF-32, with its mark.


def read_schema_file(path: Path) -> str:
    try:
        with path.open('rb') as file:
            data = file.read(_MAX_FILE_BYTES + 1)
        if len(data) > _MAX_FILE_BYTES:
            raise ValueError(f'it has over {MAX_SCHEMA_BYTES:,} bytes')
        return data.decode(json.detect_encoding(data)) or ' '  # Empty would mean free text.
    except (OSError, ValueError) as error:
        raise BadRequestError(f'Cannot read the schema {path}: {error}.') from error


def schema_file(schema: Field) -> Path | None:
    """None for a schema that is written out, as a mapping or as JSON text."""
    if not isinstance(schema.node, yaml.ScalarNode) or schema.text().startswith('{'):
        return None
    return schema.path.parent / os.path.expanduser(schema.text())  # noqa: PTH111


def read_schema(schema: Field) -> str:
    """As JSON text."""
    file = schema_file(schema)
    if isinstance(schema.node, yaml.ScalarNode):
        text = schema.text()
    else:
        text = json.dumps(_value(schema), ensure_ascii=False)
    try:
        text = read_schema_file(file) if file else text
        parse_schema(text)
    except BadRequestError as error:
        raise schema.error(str(error)) from error
    return text


def read_equals(equals: Field, schema: str) -> str:
    """As JSON text. A value that the schema forbids could never be the answer."""
    text = json.dumps(_value(equals, parse_schema(schema)), ensure_ascii=False)
    arguments = ('validate', schema.lstrip('\ufeff'), text)
    try:
        problem = run_sandboxed(*arguments, cpu_seconds=MAX_VALIDATION_SECONDS, cancel=Cancel())
    except BadRequestError as error:
        raise equals.error(str(error)) from error
    if 'schema' in problem:
        raise equals.error(f'json_schema {problem["schema"]}.')
    if problem:
        raise equals.error(
            f"no answer can equal {text[:200]}, which breaks 'json_schema' ({problem['answer']}). "
            "Give the whole value, with quotes around text; to check a part, use 'matches'."
        )
    return text


def _value(field: Field, schema: Any = None) -> Any:
    """`schema` is what the value is to meet, as far as `properties` and `items` lead to it."""
    schema = schema if isinstance(schema, dict) else {}
    if isinstance(field.node, yaml.MappingNode):
        members = field.mapping(_keys(field.node))
        properties = schema.get('properties', {})
        return {key: _value(member, properties.get(key)) for key, member in members.items()}
    if isinstance(field.node, yaml.SequenceNode):
        return [_value(item, schema.get('items')) for item in field.node.value and field.items()]
    text = str(field.node.value)
    if getattr(field.node, 'style', None):
        return text
    words = _WORDS | _YES_NO if schema.get('type') == 'boolean' else _WORDS
    if text.lower() in words:
        return words[text.lower()]
    if not _NUMBER.fullmatch(text):
        return text
    if not math.isfinite(float(text)):
        raise field.error(f'{text[:80]} is too large for a number; write a smaller one.')
    return int(text) if text.lstrip('+-').isdigit() else float(text)


def _keys(node: yaml.Node) -> set[str]:
    """A mapping's own, and those of all that it merges."""
    if isinstance(node, yaml.SequenceNode):
        return set().union(*map(_keys, node.value))
    pairs = node.value if isinstance(node, yaml.MappingNode) else ()
    return set().union(*(_keys(v) if k.value == '<<' else {str(k.value).strip()} for k, v in pairs))
