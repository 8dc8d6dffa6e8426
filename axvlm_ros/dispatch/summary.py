"""Sightings in one sentence, in a robot's terms."""

import math
from collections.abc import Sequence

from axvlm_ros.engine import Sighting
from axvlm_ros.engine.things import bare_name, with_article

_AHEAD = math.radians(10)


def summarise(sightings: Sequence[Sighting], across: Sequence[float], things: Sequence[str]) -> str:
    """Nearest first, and then the `things` that were not found.

    `across` is where each lies in the upright picture: 0 at its left edge, and 1 at its right.
    """
    pairs = sorted(zip(sightings, across, strict=True), key=lambda pair: _distance(pair[0]))
    found = {bare_name(sighting.label).casefold() for sighting in sightings}
    absent = {name.casefold(): name for name in map(bare_name, things)}
    parts = [_phrase(*pair) for pair in pairs]
    parts += [f'no {name} found' for key, name in absent.items() if key not in found]
    text = '; '.join(parts) or 'nothing was recognised'
    return f'{text[0].upper()}{text[1:]}.'


def _distance(sighting: Sighting) -> float:
    return math.inf if math.isnan(sighting.distance) else sighting.distance


def _phrase(sighting: Sighting, across: float) -> str:
    name = with_article(bare_name(sighting.label))
    if math.isnan(sighting.bearing):
        is_left, is_ahead = across < 0.5, 1 / 3 <= across <= 2 / 3
    else:
        is_left, is_ahead = sighting.bearing > 0, abs(sighting.bearing) <= _AHEAD
    side = 'ahead' if is_ahead else f'on the {"left" if is_left else "right"}'
    if math.isnan(sighting.distance):
        return f'{name} {side}'
    return f'{name} {sighting.distance:.1f} m {side if is_ahead else f"away {side}"}'
