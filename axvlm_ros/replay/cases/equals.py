"""JSON text as the value of `equals`."""

import json
from contextlib import suppress
from pathlib import Path

import yaml

from axvlm_ros.engine import Answer, Cancel
from axvlm_ros.engine.request import check_text
from axvlm_ros.engine.schema import check_against_schema
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.replay.cases.yaml_text import flow, node_of
from axvlm_ros.replay.expectations import ExpectedText
from axvlm_ros.replay.json_spec import read_equals
from axvlm_ros.replay.yaml_fields import Field

_MAX_LENGTH = 65536
_MAX_DEPTH = 50  # With the spec's own levels, it is within the YAML reader's limit.


def equals_value(text: str, schema: str) -> str:
    """As YAML. JSON that breaks the schema, or would not read back the same, is refused."""
    check_text("The right answer's JSON", text, _MAX_LENGTH)
    try:
        written = flow(value := json.loads(text))
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
        check_against_schema(schema, text, 'stop', Cancel())
    except (ValueError, RecursionError) as error:
        raise BadRequestError(f'The right answer is not JSON ({error}). Correct it.') from error
    except ModelError as error:
        problem = str(error).removesuffix(' Simplify the schema.')
        raise BadRequestError(f'{problem} Give the whole of a value that fits it.') from error
    with suppress(yaml.YAMLError, BadRequestError):
        if _depth(value) <= _MAX_DEPTH:
            read = read_equals(Field(Path(), 'equals', node_of(written)), schema)
            if not ExpectedText(equals=read).mismatch(Answer(text=text)):
                return written
    raise BadRequestError(
        "A spec cannot hold that JSON, as when a key is empty or ends in a space. Use 'contains'."
    )


def _depth(value: object) -> int:
    level, depth = [value], 0
    while level := [each for each in level if isinstance(each, dict | list)]:
        level = [m for each in level for m in (each.values() if isinstance(each, dict) else each)]
        depth += 1
    return depth
