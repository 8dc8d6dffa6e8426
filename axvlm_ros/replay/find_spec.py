"""The keys of a check with `find:`."""

import math
from collections.abc import Mapping

from axvlm_ros.dispatch import Settings
from axvlm_ros.engine.finder import check_things
from axvlm_ros.errors import BadRequestError
from axvlm_ros.geometry.poses import Point
from axvlm_ros.geometry.transforms import frame_name
from axvlm_ros.replay.expectations import ExpectedThings
from axvlm_ros.replay.yaml_fields import Field

FIND_KEYS = ('find', 'min_score', 'near', 'tolerance', 'depth_topic')
_IS_THERE = {'yes': True, 'true': True, 'no': False, 'false': False}


def expected_things(fields: Mapping[str, Field], settings: Settings) -> ExpectedThings:
    things = tuple(dict.fromkeys(item.text() for item in fields['find'].items()))
    try:
        check_things(things)
    except BadRequestError as error:
        raise fields['find'].error(str(error)) from error
    typed = fields['expect'].text() if 'expect' in fields else 'yes'
    if typed.casefold() not in _IS_THERE:
        raise fields['expect'].error(f"'expect' is '{typed}'; with 'find' it is yes or no.")
    if 'tolerance' in fields and 'near' not in fields:
        raise fields['tolerance'].error("'tolerance' is of a place; give 'near', or remove it.")
    return ExpectedThings(
        things,
        _IS_THERE[typed.casefold()],
        fields['min_score'].number(0, 1) if 'min_score' in fields else settings.finder_min_score,
        _point(fields['near'], settings.fixed_frame) if 'near' in fields else None,
        fields['tolerance'].number(0.001) if 'tolerance' in fields else ExpectedThings.tolerance,
    )


def _point(near: Field, frame_id: str) -> Point:
    try:
        x, y, z = (float(item.text()) for item in near.items())
    except ValueError:
        x = y = z = math.nan
    if not math.isfinite(x + y + z):
        raise near.error(f"'near' must be three numbers, [x, y, z], in metres in {frame_id}.")
    return Point(frame_name(frame_id), x, y, z)
