"""The values that a field may take, and a model's words as one of them."""

import json
import math
import re
from fractions import Fraction
from typing import Any

from axvlm_ros.engine.description import finished_description
from axvlm_ros.engine.fields import Field, Kind, printable
from axvlm_ros.engine.phrases import singular, uncapitalised

MAX_OPTIONS = 256
"""A longer enum is left to the grammar."""
MAX_LABEL_LENGTH = 200
MAX_ITEMS = 8
"""Of a list with no maxItems."""

_NONE = re.compile(r'none|nothing|nobody|no one|absent|n/a|not (present|visible)', re.IGNORECASE)


def label(value: Any) -> str:
    """An enum's value as a choice."""
    if not isinstance(value, str):
        text = json.dumps(value)
        value = {'null': 'none', 'true': 'yes', 'false': 'no'}.get(text, text)
    text = printable(value[:MAX_LABEL_LENGTH]).replace('_', ' ').strip() or 'none'
    return text.lower() if text.isupper() else text


def options(values: list[Any]) -> dict[str, Any]:
    """The values by their labels. Of those that a model cannot tell apart, the first is kept."""
    by_folded: dict[str, tuple[str, Any]] = {}
    for value in values:
        by_folded.setdefault(label(value).casefold(), (label(value), value))
    return dict(by_folded.values())


def is_none(value: Any, thing: str = '') -> bool:
    """Whether a value says that `thing` is not there. "No sign" does, and "no entry" is a sign."""
    no, _, noun = label(value).lower().partition(' ')
    is_no_thing = no == 'no' and singular(noun) in (thing, *thing.split())
    return bool(_NONE.fullmatch(label(value)) or (noun and is_no_thing))


def two_way_thing(values: list[Any]) -> str:
    """'person' for an enum of 'person' and 'no_person'; '' for one of any other form."""
    labels = sorted((label(value).lower() for value in values), key=len)
    return labels[0] if len(labels) == 2 and labels[1] == f'no {labels[0]}' else ''


def absent_values(field: Field, thing: str, is_count: bool) -> list[Any]:
    """What the field may hold when `thing` is not there, the most fitting first."""
    if field.kind is Kind.ENUM:
        values = [v for v in field.values if (is_count and v == 0) or is_none(v, thing)]
    elif field.kind is Kind.LIST:
        values = [] if field.schema.get('minItems') else [[]]
    else:
        values = [0] if is_count and _allows(field, 0) else []
    return values + [None] * field.nullable


def count_bounds(field: Field) -> dict[str, Any]:
    """The keywords that hold the count of something that is there to 1 or more, if it can be."""
    step = Fraction(str(field.schema.get('multipleOf', 1))).numerator  # Its least whole multiple.
    least = next((number for number in (step, 0) if _allows(field, number)), None)
    return {} if least is None else {'type': 'integer', 'minimum': least}


def _allows(field: Field, number: int) -> bool:
    bound = field.schema.get
    return bool(
        bound('minimum', -math.inf) <= number <= bound('maximum', math.inf)
        and bound('exclusiveMinimum', -math.inf) < number < bound('exclusiveMaximum', math.inf)
    )


def finished_text(text: str, field: Field) -> str | None:
    """The final text, once the model has said all that a string or a list needs; else None."""
    if field.kind is Kind.LIST:
        names = _names(text)[:-1]  # The last may be unfinished.
        is_enough = len(set(names)) < len(names) or len(names) >= max_items(field)
        return text if is_enough else finished_description(text)
    is_enough = len(text) > field.schema.get('maxLength', math.inf)
    return text if is_enough else finished_description(text)


def as_string(text: str, field: Field) -> str:
    """Within its lengths, cut between words. A few words are no sentence, and lose their stop."""
    text = text if len(text.split()) > 4 else text.rstrip('.')
    limit = int(field.schema.get('maxLength', len(text)))
    if len(text) > limit:
        text = text[: limit + 1].rpartition(' ')[0].rstrip(',') or text[:limit]
    return text.ljust(int(field.schema.get('minLength', 0)))


def as_list(text: str) -> list[str]:
    """'Cups, a plate and a fork.' gives cups, plate and fork, up to a repeat. It is never empty."""
    names: list[str] = []
    for name in _names(text):
        if name in names:
            break
        names.append(name)
    return names or [text]


def max_items(field: Field) -> int:
    return int(field.schema.get('maxItems', MAX_ITEMS))


def dumps(value: Any) -> str:
    """JSON that is escaped only where JSON or UTF-8 needs it."""
    return json.dumps(value, ensure_ascii=False).encode(errors='backslashreplace').decode()


def _names(text: str) -> list[str]:
    text = re.sub(r'^(?:.*?:|.*?\b(?:is|are|include|includes|contains|shows) )', '', text)
    parts = re.split(r'[,;\n，、]|\band\b|\.(?=\s|$)', text)
    names = (re.sub(r'^(?:- |\* )?(?:(?:an?|the) )?', '', uncapitalised(p.strip())) for p in parts)
    return [name for name in names if name and not name.isdigit()]
