"""JSON schemas: parsing one, and validating an answer against it."""

import json
from functools import lru_cache
from typing import Any

from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.errors import BadRequestError, ModelError

MAX_SCHEMA_BYTES = 64 * 1024


@lru_cache(maxsize=16)
def parse_schema(text: str) -> dict[str, Any]:
    from jsonschema import Draft202012Validator, SchemaError, validators

    size = len(text.encode(errors='replace'))
    if size > MAX_SCHEMA_BYTES:
        raise BadRequestError(f'json_schema has {size:,} bytes; cut it to {MAX_SCHEMA_BYTES:,}.')
    try:
        schema = json.loads(text.lstrip('\ufeff'))
        if not isinstance(schema, dict):
            raise TypeError('it must be a JSON object, such as {"type": "integer"}')
        validators.validator_for(schema, Draft202012Validator).check_schema(schema)
    except SchemaError as error:
        raise BadRequestError(
            f'json_schema is not a valid schema at {error.json_path}: {error.message}.'
        ) from error
    except Exception as error:  # A malformed schema can make the validator raise almost anything.
        raise BadRequestError(f'json_schema cannot be read as a JSON schema: {error}.') from error
    return schema


def check_against_schema(schema_text: str, text: str, finish_reason: str, cancel: Cancel) -> None:
    """Raise unless `text` is a whole JSON value that the schema accepts."""
    from jsonschema import Draft202012Validator, ValidationError, validators
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    if finish_reason != 'stop':
        remedy = 'Raise max_tokens' if finish_reason == 'length' else 'Shorten the question'
        raise BadRequestError(
            f'The answer was cut before its JSON was whole: {text!r}. '
            f'{remedy}, or bound the schema with maxLength and maxItems.'
        )
    cancel.check()
    schema = parse_schema(schema_text)
    validator = validators.validator_for(schema, Draft202012Validator)
    try:
        # An empty registry keeps a $ref from being fetched over the network.
        validator(schema, registry=Registry()).validate(json.loads(text))
    except Unresolvable as error:
        raise BadRequestError(f'json_schema refers to {error.ref!r}; put it in $defs.') from error
    except (ValueError, ValidationError) as error:
        cause = getattr(error, 'message', error)
        raise ModelError(
            f'The answer {text!r} breaks json_schema ({cause}). Simplify the schema.'
        ) from error
