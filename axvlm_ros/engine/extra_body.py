"""The user's own fields for each request to a server."""

import json
from collections.abc import Mapping
from typing import Any

from axvlm_ros.errors import BadRequestError, spelled

MAX_LENGTH = 65536

_RESERVED = ('model', 'messages', 'stream', 'n')  # Reading the reply depends on them.
_EXAMPLE = '{"reasoning_effort": "none"}'


def parse_extra_body(given: str | Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `server_extra_body`. No error quotes it, as it may hold a secret."""
    name = spelled('server_extra_body')
    try:
        text = given.lstrip('\ufeff').strip() if isinstance(given, str) else json.dumps(given)
        if len(text) > MAX_LENGTH:
            raise BadRequestError(
                f'{name} has {len(text):,} characters; shorten it to {MAX_LENGTH:,}.'
            )
        fields = json.loads(text or '{}')
        json.dumps(fields, allow_nan=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise BadRequestError(f'{name} is not JSON ({error}). Write it as {_EXAMPLE}.') from None
    if not isinstance(fields, dict):
        raise BadRequestError(f'{name} is not a JSON object. Write it as {_EXAMPLE}.')
    for field in fields.keys() & _RESERVED:
        raise BadRequestError(
            f"{name} sets '{field}'. Remove it: {', '.join(_RESERVED)} are set by the client."
        )
    return fields


def merge_patch(body: Mapping[str, Any], patch: Mapping[str, Any]) -> dict[str, Any]:
    """As in RFC 7386: objects are merged, null removes a field, and any other value replaces it."""
    merged = dict(body)
    for name, value in patch.items():
        if value is None:
            merged.pop(name, None)
        elif isinstance(value, dict) and isinstance(merged.get(name), dict):
            merged[name] = merge_patch(merged[name], value)
        else:
            merged[name] = value
    return merged
