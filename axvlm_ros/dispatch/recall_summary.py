"""What was recalled, in a sentence or two."""

from collections.abc import Sequence

from axvlm_ros.engine import Sighting
from axvlm_ros.engine.things import bare_name, with_article

_UNITS = (('day', 86400), ('hour', 3600), ('minute', 60))
_LONGEST_AGE = 10 * 365 * 86400  # Beyond it, the frame was seen on simulated time.


def summarise(
    thing: str, sightings: Sequence[Sighting], age: float, within: float, is_newest: bool
) -> str:
    """`age` is the first sighting's, in seconds; NaN where it is unknown."""
    name = bare_name(thing)
    if not sightings:
        span = f' from the last {_duration(within)}' if 0 < within < _LONGEST_AGE else ''
        return f'No {name} is remembered{span}.'
    first, others = sightings[0], len(sightings) - 1
    text = f'{with_article(name)}, {"last seen" if is_newest else "seen"} {when(age)}'
    text += f' by the {first.camera} camera'
    if pose := first.viewpoint:
        x, y = (round(value, 1) + 0.0 for value in pose.position[:2])  # Never -0.0.
        text += f' from ({x:.1f}, {y:.1f}) in {pose.frame_id}'
    if others:
        text += f'. There {"is" if others == 1 else "are"} {_counted(others, "more sighting")}'
    return f'{text[0].upper()}{text[1:]}.'


def when(age: float) -> str:
    if not 0 <= age < _LONGEST_AGE:
        return 'before the clock was changed'
    return 'just now' if age < 2 else f'{_duration(round(age))} ago'


def _duration(seconds: float) -> str:
    """To the nearest of the largest unit that it holds twice, or exactly once."""
    for unit, length in _UNITS:
        if seconds >= 2 * length or seconds == length:
            return _counted(round(seconds / length), unit)
    return _counted(seconds, 'second')


def _counted(number: float, noun: str) -> str:
    return f'{number:g} {noun}{"" if number == 1 else "s"}'
