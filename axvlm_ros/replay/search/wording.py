"""Sightings in words and in JSON, the same for the terminal and for the reports."""

import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from axvlm_ros.engine import Roi, Sighting
from axvlm_ros.engine.things import bare_name
from axvlm_ros.geometry.poses import Point


def counted(count: int, noun: str) -> str:
    return f'{count:,} {noun}{"s" * (count != 1)}'


def box_words(roi: Roi) -> str:
    return f'{roi.width}x{roi.height} at ({roi.x_offset}, {roi.y_offset})'


def point_words(point: Point) -> str:
    return f'({point.x:.2f}, {point.y:.2f}, {point.z:.2f}) in {point.frame_id}'


def whereabouts(sighting: Sighting) -> list[str]:
    """Its box, and then what is known of its bearing, distance and position."""
    parts = [box_words(sighting.roi)]
    if not math.isnan(sighting.bearing):
        degrees = round(math.degrees(sighting.bearing))
        side = 'left' if degrees > 0 else 'right'
        parts.append(f'{abs(degrees)} degrees {side}' if degrees else 'straight ahead')
    if not math.isnan(sighting.distance):
        parts.append(f'{sighting.distance:.2f} m away')
    return [*parts, point_words(sighting.position)] if sighting.position else parts


def sighting_words(sighting: Sighting) -> str:
    return f'{sighting.label} {sighting.score:.2f}: {", ".join(whereabouts(sighting))}'


def not_found(things: Sequence[str]) -> str:
    """The start of a sentence: 'Found no cup, plate or chair'."""
    if not things:
        return 'Found nothing'
    *others, last = map(bare_name, things)
    return f'Found no {", ".join(others)} or {last}' if others else f'Found no {last}'


def to_json(sighting: Sighting, seconds: float | None) -> dict[str, Any]:
    """What is unknown is None, as JSON has no NaN."""
    return {
        'label': sighting.label,
        'score': sighting.score,
        'roi': asdict(sighting.roi),
        'time': seconds,
        'bearing': None if math.isnan(sighting.bearing) else sighting.bearing,
        'distance': None if math.isnan(sighting.distance) else sighting.distance,
        'position': asdict(sighting.position) if sighting.position else None,
    }
