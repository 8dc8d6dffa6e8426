"""JSON schemas: parsing one, and validating an answer against it."""

import json
from functools import lru_cache
from typing import Any

from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.engine.sandbox import run_sandboxed
from axvlm_ros.errors import BadRequestError, ModelError, spelled

MAX_SCHEMA_BYTES = 64 * 1024
MAX_VALIDATION_SECONDS = 2.0


@lru_cache(maxsize=16)
def parse_schema(text: str) -> dict[str, Any]:
    """The schema, if it is valid and within the limits. Quick enough for the executor's thread."""
    # Imported here because jsonschema is slow to import, and most programs use no schema.
    from axvlm_ros.engine.metaschema import check_against_metaschema
    from axvlm_ros.engine.schema_limits import check_expanded_size, check_written_size

    size = len(text.encode(errors='replace'))
    if size > MAX_SCHEMA_BYTES:
        raise BadRequestError(f'json_schema has {size:,} bytes; cut it to {MAX_SCHEMA_BYTES:,}.')
    try:
        schema = json.loads(text.lstrip('\ufeff'))
        if not isinstance(schema, dict):
            raise TypeError('it must be a JSON object, such as {"type": "integer"}')
        check_written_size(schema)
        check_against_metaschema(schema)
        check_expanded_size(schema)
    except BadRequestError:
        raise
    except Exception as error:  # A malformed schema can make the validator raise almost anything.
        raise BadRequestError(f'json_schema cannot be read as a JSON schema: {error}.') from error
    return schema


def check_against_schema(schema_text: str, text: str, finish_reason: str, cancel: Cancel) -> None:
    """Raise unless `text` is a whole JSON value that the schema accepts."""
    if finish_reason != 'stop':
        is_short = finish_reason == 'length'
        remedy = f'Raise {spelled("max_tokens")}' if is_short else 'Shorten the question'
        raise BadRequestError(
            f'The answer was cut before its JSON was whole: {text!r}. '
            f'{remedy}, or bound the schema with maxLength and maxItems.'
        )
    parse_schema(schema_text)
    problem = run_sandboxed(
        'validate',
        schema_text.lstrip('\ufeff'),
        text,
        cpu_seconds=MAX_VALIDATION_SECONDS,
        cancel=cancel,
    )
    if 'schema' in problem:
        raise BadRequestError(f'json_schema {problem["schema"]}.')
    if problem:
        raise ModelError(
            f'The answer {text!r} breaks json_schema ({problem["answer"]}). Simplify the schema.'
        )
