"""What a page may ask for, as JSON Schemas."""

import json
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match

from axvlm_ros.errors import BadRequestError

_TEXT, _NUMBER, _FLAG = ({'type': kind} for kind in ('string', 'number', 'boolean'))
_TEXTS = {'type': 'array', 'items': _TEXT}
_FRACTION = {'type': 'number', 'minimum': -0.01, 'maximum': 1.01}  # With room for rounding.
_BOX = {'type': ['array', 'null'], 'items': _FRACTION, 'minItems': 4, 'maxItems': 4}

WATCH_FIELDS = {
    'question': _TEXT, 'camera': _TEXT, 'period': _NUMBER, 'on_above': _NUMBER, 'off_below': _NUMBER
}  # fmt: skip
TRUTH_FIELDS = {
    'expect': _TEXT,
    'contains': _TEXTS,
    'not_contains': _TEXTS,
    'equals': _TEXT,
    'things': {'type': 'object', 'additionalProperties': _FLAG},
    'name': _TEXT,
}


def _fields(required: dict[str, Any], **optional: Any) -> Draft202012Validator:
    return Draft202012Validator({'required': list(required), 'properties': required | optional})


_COMMANDS = {
    'ask': _fields({}, camera=_TEXT, question=_TEXT, yes_no=_FLAG, choices=_TEXTS, roi=_BOX),
    'find': _fields({'things': _TEXTS}, camera=_TEXT),
    'recall': _fields({'thing': _TEXT}),
    'cancel': _fields({'entry': _TEXT}),
    'set_watch': _fields({'name': _TEXT}, is_new=_FLAG, **WATCH_FIELDS),
    'remove_watch': _fields({'name': _TEXT}),
    'hold': _fields({'entry': _TEXT}),
    'save': _fields({'entry': _TEXT}, **TRUTH_FIELDS),
}


def read_command(text: str) -> dict[str, Any]:
    """A JSON object. `check_command` comes apart from this, so that a refusal can name its id."""
    try:
        command = json.loads(text, parse_constant=str)  # NaN would pass for a number in range.
        json.dumps(command, ensure_ascii=False).encode()  # ROS cannot send half a character.
    except (ValueError, RecursionError) as error:
        raise BadRequestError(f'The console cannot read that: {error}. Type it again.') from error
    if not isinstance(command, dict):
        raise BadRequestError('A request to the console is a JSON object.')
    return command


def check_command(command: dict[str, Any]) -> None:
    if not (validator := _COMMANDS.get(str(command.get('type')))):
        raise BadRequestError(f"A request's type is one of: {', '.join(_COMMANDS)}.")
    if error := best_match(validator.iter_errors(command)):
        raise BadRequestError(f'In {error.json_path[:80]}: {error.message[:200]}.')
