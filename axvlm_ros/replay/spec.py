"""A test spec: which sources, and what the robot should say about them at which times."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.runtime import TICK
from axvlm_ros.errors import did_you_mean
from axvlm_ros.replay.expectations import STATES, Expectation, ExpectedChoice, ExpectedState
from axvlm_ros.replay.find_spec import FIND_KEYS, expected_things
from axvlm_ros.replay.json_spec import schema_file
from axvlm_ros.replay.model_said import ExpectedAgain, expects_only
from axvlm_ros.replay.question_spec import (
    DECISION_KEYS,
    TEXT_KEYS,
    THRESHOLD_KEYS,
    TRUTH,
    Fields,
    optional_text,
    read_question,
    refuse_both,
)
from axvlm_ros.replay.regions import read_roi
from axvlm_ros.replay.sources import is_one_picture
from axvlm_ros.replay.spans import SPAN_KEYS, read_span
from axvlm_ros.replay.spans import Span as Span
from axvlm_ros.replay.yaml_fields import Field, read_yaml

VERSION = 1
RECORDED_SPEC = 'spec.yaml'
"""In a folder of `axvlm record`, which may stand for it."""
_SHARED_KEYS = ('topic', 'camera', 'depth_topic')
SPEC_KEYS = ('version', 'source', 'bag', 'latency', 'checks', *_SHARED_KEYS, 'rotate')
_OWN_KEYS = ('name', 'source', 'topic', 'camera', 'question', 'roi', 'watch', 'latency', 'at')
_CASE_KEYS = ('rotate', 'model_said', 'recorded_at', 'kept_by')
CHECK_KEYS = (*_OWN_KEYS, *SPAN_KEYS, *DECISION_KEYS, *TEXT_KEYS, *FIND_KEYS, *_CASE_KEYS)
_QUESTION_KEYS = ('choices', 'min_confidence', *THRESHOLD_KEYS, *TEXT_KEYS)
_NOT_WITH_WATCH = ('question', 'camera', 'roi', *_QUESTION_KEYS)
_NOT_WITH_FIND = ('question', 'watch', 'latency', *_QUESTION_KEYS)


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
    source: Path = Path()
    """Its own, or else the spec's."""
    source_location: str = ''
    schema_file: Path | None = None
    rotate: int | None = None
    """Degrees clockwise for a picture, a video or a folder. None leaves it to the camera."""
    is_unreviewed: bool = False
    """It expects just what its `model_said` holds."""
    recorded_at: float | None = None
    """Unix seconds."""
    kept_by: str | None = None
    """The options with which `axvlm record` kept it and passed over others."""


@dataclass(frozen=True)
class Spec:
    path: Path
    bag: Path | None
    """The source of the checks that name none."""
    checks: tuple[Check, ...]

    @property
    def sources(self) -> list[Path]:
        """Every path that it names, with those of its schemas."""
        paths = (path for check in self.checks for path in (check.source, check.schema_file))
        return [path for path in dict.fromkeys((self.bag, *paths)) if path]

    @property
    def has_positions(self) -> bool:
        return any(getattr(check.expectation, 'near', None) for check in self.checks)


def read_spec(path: Path, settings: Settings) -> Spec:
    """What a check leaves out is taken from `settings`, as the node would take it."""
    if path.is_dir() and (path / RECORDED_SPEC).is_file():
        path /= RECORDED_SPEC
    root = read_yaml(path, 'the spec')
    fields = root.mapping(SPEC_KEYS)
    if 'version' in fields and fields['version'].number() != VERSION:
        raise fields['version'].error(f'this axvlm reads version {VERSION}; upgrade it.')
    if 'checks' not in fields:
        raise root.error("the spec has no 'checks', so it would test nothing.")
    if fields['checks'].node.tag.endswith(':null'):
        raise fields['checks'].error("'checks' is empty, so the spec would test nothing.")
    if 'bag' in fields and 'source' in fields:
        raise fields['bag'].error("'bag' is another name for 'source'; keep one of them.")
    source = fields.get('source') or fields.get('bag')
    shared: Fields = {key: fields[key] for key in _SHARED_KEYS if key in fields}
    latency = fields['latency'].number() if 'latency' in fields else 0.0
    rotate = _degrees(fields['rotate']) if 'rotate' in fields else None
    checks = tuple(
        _check(Field(path, 'a check', item.node), source, shared, latency, rotate, settings)
        for item in fields['checks'].items()
    )
    if not source and (key := next((key for key in shared if key != 'camera'), None)):
        raise fields[key].error(f"the spec has no 'source' for '{key}'; move it into the checks.")
    return Spec(path, _path(source) if source else None, checks)


def _path(source: Field) -> Path:
    if '\0' in (name := source.text()):
        raise source.error(
            f'{source.name} holds a null character; write its path in single quotes.'
        )
    return source.path.parent / os.path.expanduser(name)  # noqa: PTH111 - Path's raises for ~nobody.


def _degrees(rotate: Field) -> int:
    if not (typed := re.fullmatch(r'(0|90|180|270)(\.0*)?', rotate.text())):
        raise rotate.error(
            f"'rotate' is '{rotate.text()[:80]}'; write 0, 90, 180 or 270 degrees clockwise."
        )
    return int(typed[1])


def _check(
    check: Field,
    spec_source: Field | None,
    shared: Fields,
    latency: float,
    rotate: int | None,
    settings: Settings,
) -> Check:
    own = check.mapping(CHECK_KEYS)
    if not (source := own.get('source', spec_source)):
        raise check.error("neither the spec nor this check has a 'source', so it tests nothing.")
    # The spec's topic, camera and rotate say what its own source is, and nothing about another.
    is_another = 'source' in own and spec_source
    fields = own if own.keys() & {'topic', 'camera'} or is_another else shared | own
    rotate = _degrees(own['rotate']) if 'rotate' in own else None if is_another else rotate
    path = _path(source)
    is_timeless = not own.keys() & {'at', *SPAN_KEYS} and is_one_picture(path)
    every = TICK if 'watch' in own else 1.0  # So that no brief change of state is missed.
    camera, depth_topic = optional_text(fields, 'camera'), None
    expectation: Expectation
    if 'find' in own:
        refuse_both(fields, ('find',), _NOT_WITH_FIND)
        expectation = expected_things(fields, settings)
        things, depth_topic = ', '.join(expectation.things), optional_text(fields, 'depth_topic')
        query = Query(f'Find: {things}')
        subject = f'find {things}' if expectation.is_there else f'find no {things}'
    elif key := next((key for key in FIND_KEYS if key in own), None):
        raise own[key].error(f"'{key}' goes only with 'find'; give that, or remove it.")
    elif 'watch' in own:
        expectation = _expected_state(check, own, settings)
        query = Query(expectation.settings.question, yes_no=True)
        subject = f'watch {expectation.watch}'
        camera = settings.camera_name(expectation.settings.camera) if 'topic' in own else camera
        latency = own['latency'].number() if 'latency' in own else latency
    elif 'latency' in own:
        raise own['latency'].error("'latency' changes only a watch; give 'watch', or remove it.")
    else:
        query, expectation = read_question(check, fields, settings)
        subject = query.question
    is_unreviewed = 'model_said' in own and expects_only(own['model_said'], query, expectation)
    if is_unreviewed and isinstance(expectation, ExpectedChoice) and 'min_confidence' not in own:
        expectation = ExpectedAgain.of(expectation)
    span = Span(0.0, 0.0) if is_timeless else read_span(check, fields, every)
    when = f'{"at" if "at" in own else "from"} {span.first:g} s'
    where = filter(None, [path.name * (is_timeless or 'source' in own), when * (not is_timeless)])
    return Check(
        optional_text(fields, 'name') or f'{subject} ({" ".join(where)})',
        check.location,
        optional_text(fields, 'topic'),
        camera,
        span,
        replace(query, roi=read_roi(own['roi'])) if 'roi' in own else query,
        expectation,
        latency if 'watch' in own else 0.0,
        depth_topic,
        path,
        source.location,
        schema_file(own['json_schema']) if 'json_schema' in own else None,
        rotate,
        is_unreviewed,
        own['recorded_at'].number() if 'recorded_at' in own else None,
        optional_text(own, 'kept_by'),
    )


def _expected_state(check: Field, own: Fields, settings: Settings) -> ExpectedState:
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
    if (state := TRUTH.get(typed.casefold(), typed.casefold())) not in STATES:
        raise own['expect'].error(f"'expect' is '{typed}'; a watch is yes, no or unknown.")
    return ExpectedState(watch, state, settings.watch[watch])
