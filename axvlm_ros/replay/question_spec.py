"""The keys of a check that asks a question."""

import re
from collections.abc import Callable, Sequence

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.thresholds import Thresholds
from axvlm_ros.engine.request import YES_NO
from axvlm_ros.errors import BadRequestError, did_you_mean
from axvlm_ros.replay.expectations import (
    Expectation,
    ExpectedChoice,
    ExpectedPastThreshold,
    ExpectedText,
)
from axvlm_ros.replay.json_spec import read_equals, read_schema
from axvlm_ros.replay.yaml_fields import Field

THRESHOLD_KEYS = Thresholds._fields
DECISION_KEYS = ('expect', 'choices', 'min_confidence', *THRESHOLD_KEYS)
TEXT_KEYS = ('contains', 'not_contains', 'matches', 'max_tokens', 'json_schema', 'equals')
TRUTH = {'true': 'yes', 'false': 'no'}

Fields = dict[str, Field]


def read_question(check: Field, fields: Fields, settings: Settings) -> tuple[Query, Expectation]:
    question = optional_text(fields, 'question') or settings.default_question
    if 'expect' in fields and 'json_schema' in fields:
        raise fields['expect'].error("'expect' does not go with 'json_schema'; write 'equals'.")
    refuse_both(fields, DECISION_KEYS, TEXT_KEYS)
    if fields.keys() & set(DECISION_KEYS):
        query, expectation = _choice_check(check, fields, question, settings.min_confidence)
    else:
        query, expectation = _text_check(check, fields, question)
    try:
        query.check(settings)
    except BadRequestError as error:
        raise check.error(str(error)) from error
    return query, expectation


def _choice_check(
    check: Field, fields: Fields, question: str, min_confidence: float
) -> tuple[Query, Expectation]:
    for key in ('expect', 'question'):
        if key not in fields:
            raise check.error(f"the check has no '{key}'; a decision needs one.")
    choices = _texts(fields, 'choices')
    typed = fields['expect'].text()
    if (choice := choice_named(typed, choices)) is None:
        hint = did_you_mean(typed, choices) if choices else " Or list the 'choices'."
        allowed = ', '.join(choices or YES_NO)
        raise fields['expect'].error(f"'expect' is '{typed}'; it must be one of {allowed}.{hint}")
    if 'min_confidence' in fields:
        min_confidence = fields['min_confidence'].number(0, 1)
    query = Query(question=question, yes_no=not choices, choices=choices)
    if fields.keys() & set(THRESHOLD_KEYS):
        return query, ExpectedPastThreshold(choice, min_confidence, _thresholds(check, fields))
    return query, ExpectedChoice(choice, min_confidence)


def _thresholds(check: Field, fields: Fields) -> Thresholds:
    if key := next((key for key in ('choices', 'min_confidence') if key in fields), None):
        raise fields[key].error(f"'{key}' does not go with a watch's thresholds; remove one.")
    if not fields.keys() >= set(THRESHOLD_KEYS):
        raise check.error("'on_above' and 'off_below' go together; give both, or neither.")
    on_above = fields['on_above'].number(0, 1)
    return Thresholds(on_above, fields['off_below'].number(0, on_above))


def choice_named(typed: str, choices: Sequence[str]) -> str | None:
    """In any case, and `true` for yes. With no `choices`, they are yes and no."""
    options = {option.casefold(): option for option in choices or YES_NO}
    return options.get(typed.casefold()) or options.get(TRUTH.get(typed.casefold(), ''))


def _text_check(check: Field, fields: Fields, question: str) -> tuple[Query, Expectation]:
    keys = ('contains', 'not_contains', 'matches')
    contains, not_contains, matches = (_texts(fields, key, Field.verbatim) for key in keys)
    schema = read_schema(fields['json_schema']) if 'json_schema' in fields else ''
    if 'equals' in fields and not schema:
        raise fields['equals'].error(
            "'equals' compares JSON; give 'json_schema', or use 'matches'."
        )
    equals = read_equals(fields['equals'], schema) if 'equals' in fields else ''
    if (expected := ExpectedText(contains, not_contains, matches, equals)) == ExpectedText():
        key = 'equals' if schema else 'expect'
        raise check.error(
            f"the check expects nothing; give '{key}', 'contains', 'not_contains' or 'matches'."
        )
    for pattern in expected.matches:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise fields['matches'].error(
                f"'{pattern}' is no regular expression: {error}."
            ) from error
    max_tokens = int(fields['max_tokens'].number(1, 1e6)) if 'max_tokens' in fields else 0
    return Query(question=question, json_schema=schema, max_tokens=max_tokens), expected


def refuse_both(fields: Fields, these: tuple[str, ...], those: tuple[str, ...]) -> None:
    this, that = (next((key for key in keys if key in fields), None) for keys in (these, those))
    if this and that:
        raise fields[that].error(f"'{that}' does not go with '{this}'; make them two checks.")


def optional_text(fields: Fields, key: str) -> str | None:
    return fields[key].text() if key in fields else None


def _texts(fields: Fields, key: str, read: Callable[[Field], str] = Field.text) -> tuple[str, ...]:
    return tuple(map(read, fields[key].items())) if key in fields else ()
