"""A test spec: which bag, and what the robot should say about it at which times."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.runtime import TICK
from axvlm_ros.engine.request import YES_NO
from axvlm_ros.errors import BadRequestError, did_you_mean
from axvlm_ros.replay.expectations import (
    STATES,
    Expectation,
    ExpectedChoice,
    ExpectedState,
    ExpectedText,
)
from axvlm_ros.replay.find_spec import FIND_KEYS, expected_things
from axvlm_ros.replay.yaml_fields import Field, read_yaml

VERSION = 1
MAX_SAMPLES = 100_000
SPEC_KEYS = ('version', 'bag', 'topic', 'camera', 'latency', 'checks', 'depth_topic')
_SHARED_KEYS = ('topic', 'camera', 'depth_topic')
_SPAN_KEYS = ('from', 'to', 'every', 'min_share')
_DECISION_KEYS = ('expect', 'choices', 'min_confidence')
_TEXT_KEYS = ('contains', 'not_contains', 'matches', 'max_tokens')
CHECK_KEYS = (
    'name',
    'topic',
    'camera',
    'question',
    'watch',
    'latency',
    'at',
    *_SPAN_KEYS,
    *_DECISION_KEYS,
    *_TEXT_KEYS,
    *FIND_KEYS,
)
_NOT_WITH_WATCH = ('question', 'camera', 'choices', 'min_confidence', *_TEXT_KEYS)
_NOT_WITH_FIND = ('question', 'watch', 'latency', 'choices', 'min_confidence', *_TEXT_KEYS)
_TRUTH = {'true': 'yes', 'false': 'no'}

Fields = dict[str, Field]


@dataclass(frozen=True)
class Span:
    """Seconds from the bag's start, both ends included; no `last` means the bag's end."""

    first: float
    last: float | None
    every: float = 1.0
    min_share: float = 1.0

    def times(self, duration: float) -> list[float]:
        last = max(self.first, duration) if self.last is None else self.last
        steps = (last - self.first) / self.every + 1e-9
        if steps >= MAX_SAMPLES:
            raise BadRequestError(
                f"The span has over {MAX_SAMPLES:,} times; shorten it, or raise 'every'."
            )
        return [round(self.first + n * self.every, 9) for n in range(math.floor(steps) + 1)]


@dataclass(frozen=True)
class Check:
    name: str
    location: str
    """file:line"""
    topic: str | None
    camera: str | None
    span: Span
    query: Query
    expectation: Expectation
    latency: float = 0.0
    """For a check of a watch: the seconds that each use of the model takes."""
    depth_topic: str | None = None


@dataclass(frozen=True)
class Spec:
    path: Path
    bag: Path
    bag_location: str
    checks: tuple[Check, ...]

    @property
    def has_positions(self) -> bool:
        return any(getattr(check.expectation, 'near', None) for check in self.checks)


def read_spec(path: Path, settings: Settings) -> Spec:
    """What a check leaves out is taken from `settings`, as the node would take it."""
    root = read_yaml(path, 'the spec')
    fields = root.mapping(SPEC_KEYS)
    if 'version' in fields and fields['version'].number() != VERSION:
        raise fields['version'].error(f'this axvlm reads version {VERSION}; upgrade it.')
    for key in ('bag', 'checks'):
        if key not in fields:
            raise root.error(f"the spec has no '{key}', so it would test nothing.")
    if fields['checks'].node.tag.endswith(':null'):
        raise fields['checks'].error("'checks' is empty, so the spec would test nothing.")
    shared: Fields = {key: fields[key] for key in _SHARED_KEYS if key in fields}
    latency = fields['latency'].number() if 'latency' in fields else 0.0
    checks = (
        _check(Field(path, 'a check', item.node), shared, latency, settings)
        for item in fields['checks'].items()
    )
    if '\0' in (name := fields['bag'].text()):
        raise fields['bag'].error("'bag' holds a null character; write its path in single quotes.")
    bag = path.parent / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for an unknown user.
    return Spec(path, bag, fields['bag'].location, tuple(checks))


def _check(check: Field, shared: Fields, latency: float, settings: Settings) -> Check:
    own = check.mapping(CHECK_KEYS)
    fields = own if own.keys() & {'topic', 'camera'} else shared | own
    if 'find' in own:
        return _find_check(check, fields, settings)
    if key := next((key for key in FIND_KEYS if key in own), None):
        raise own[key].error(f"'{key}' goes only with 'find'; give that, or remove it.")
    if 'watch' in own:
        return _watch_check(check, own, fields, latency, settings)
    if 'latency' in own:
        raise own['latency'].error("'latency' changes only a watch; give 'watch', or remove it.")
    question = _text(fields, 'question') or settings.default_question
    _refuse_both(fields, _DECISION_KEYS, _TEXT_KEYS)
    if fields.keys() & set(_DECISION_KEYS):
        query, expectation = _choice_check(check, fields, question, settings.min_confidence)
    else:
        query, expectation = _text_check(check, fields, question)
    try:
        query.check(settings)
    except BadRequestError as error:
        raise check.error(str(error)) from error
    span = _span(check, fields, 1.0)
    name = _name(fields, question, span)
    topic, camera = _text(fields, 'topic'), _text(fields, 'camera')
    return Check(name, check.location, topic, camera, span, query, expectation)


def _find_check(check: Field, fields: Fields, settings: Settings) -> Check:
    _refuse_both(fields, ('find',), _NOT_WITH_FIND)
    expected, span = expected_things(fields, settings), _span(check, fields, 1.0)
    things = ', '.join(expected.things)
    name = _name(fields, f'find {things}' if expected.is_there else f'find no {things}', span)
    topic, camera, depth = (_text(fields, key) for key in ('topic', 'camera', 'depth_topic'))
    query = Query(f'Find: {things}')
    return Check(name, check.location, topic, camera, span, query, expected, depth_topic=depth)


def _watch_check(
    check: Field, own: Fields, fields: Fields, latency: float, settings: Settings
) -> Check:
    for key in _NOT_WITH_WATCH:
        if key in own:
            raise own[key].error(
                f"'{key}' does not go with 'watch', which runs as --params-file sets it; remove it."
            )
    watch = own['watch'].text()
    if watch not in settings.watches:
        known = f'The parameters have: {", ".join(settings.watches)}.'
        remedy = known if settings.watches else 'Give the --params-file that lists it in watches.'
        hint = did_you_mean(watch, settings.watches)
        raise own['watch'].error(f"there is no watch '{watch}'. {remedy}{hint}")
    if 'expect' not in own:
        raise check.error("the check has no 'expect'; give yes, no or unknown.")
    typed = own['expect'].text()
    if (state := _TRUTH.get(typed.casefold(), typed.casefold())) not in STATES:
        raise own['expect'].error(f"'expect' is '{typed}'; a watch is yes, no or unknown.")
    watched = settings.watch[watch]
    span = _span(check, fields, TICK)  # So that no brief change of state is missed.
    return Check(
        _name(fields, f'watch {watch}', span),
        check.location,
        _text(fields, 'topic'),
        settings.camera_name(watched.camera) if 'topic' in own else _text(fields, 'camera'),
        span,
        Query(watched.question, yes_no=True),
        ExpectedState(watch, state, watched),
        own['latency'].number() if 'latency' in own else latency,
    )


def _name(fields: Fields, subject: str, span: Span) -> str:
    when = f'at {span.first:g} s' if 'at' in fields else f'from {span.first:g} s'
    return _text(fields, 'name') or f'{subject} ({when})'


def _span(check: Field, fields: Fields, every: float) -> Span:
    _refuse_both(fields, ('at',), _SPAN_KEYS)
    if 'at' in fields:
        return Span(fields['at'].number(), fields['at'].number())
    if not fields.keys() & {'from', 'to', 'every'}:
        raise check.error("the check has no time; give 'at', or 'from', 'to' and 'every'.")
    first = fields['from'].number() if 'from' in fields else 0.0
    return Span(
        first,
        fields['to'].number(first) if 'to' in fields else None,
        fields['every'].number(0.001) if 'every' in fields else every,
        fields['min_share'].number(0.001, 1) if 'min_share' in fields else 1.0,
    )


def _choice_check(
    check: Field, fields: Fields, question: str, min_confidence: float
) -> tuple[Query, Expectation]:
    for key in ('expect', 'question'):
        if key not in fields:
            raise check.error(f"the check has no '{key}'; a decision needs one.")
    choices = _texts(fields, 'choices')
    options = {option.casefold(): option for option in choices or YES_NO}
    typed = fields['expect'].text()
    choice = options.get(typed.casefold()) or options.get(_TRUTH.get(typed.casefold(), ''))
    if choice is None:
        hint = did_you_mean(typed, options.values()) if choices else " Or list the 'choices'."
        allowed = ', '.join(options.values())
        raise fields['expect'].error(f"'expect' is '{typed}'; it must be one of {allowed}.{hint}")
    if 'min_confidence' in fields:
        min_confidence = fields['min_confidence'].number(0, 1)
    query = Query(question=question, yes_no=not choices, choices=choices)
    return query, ExpectedChoice(choice, min_confidence)


def _text_check(check: Field, fields: Fields, question: str) -> tuple[Query, Expectation]:
    keys = ('contains', 'not_contains', 'matches')
    expected = ExpectedText(*(_texts(fields, key, Field.verbatim) for key in keys))
    if expected == ExpectedText():
        raise check.error(
            "the check expects nothing; give 'expect', 'contains', 'not_contains' or 'matches'."
        )
    for pattern in expected.matches:
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError) as error:
            raise fields['matches'].error(
                f"'{pattern}' is no regular expression: {error}."
            ) from error
    max_tokens = int(fields['max_tokens'].number(1, 1e6)) if 'max_tokens' in fields else 0
    return Query(question=question, max_tokens=max_tokens), expected


def _refuse_both(fields: Fields, these: tuple[str, ...], those: tuple[str, ...]) -> None:
    this, that = (next((key for key in keys if key in fields), None) for keys in (these, those))
    if this and that:
        raise fields[that].error(f"'{that}' does not go with '{this}'; make them two checks.")


def _text(fields: Fields, key: str) -> str | None:
    return fields[key].text() if key in fields else None


def _texts(fields: Fields, key: str, read: Callable[[Field], str] = Field.text) -> tuple[str, ...]:
    return tuple(map(read, fields[key].items())) if key in fields else ()
