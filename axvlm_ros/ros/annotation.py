"""A frame with its answer, or its sightings, drawn on."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from io import BytesIO
from itertools import accumulate
from typing import Any

from PIL import Image, ImageDraw

from axvlm_ros.dispatch.finding import find_question
from axvlm_ros.engine import Answer, Region, Sighting
from axvlm_ros.frames import Rgb
from axvlm_ros.ros.fonts import font_runs, fonts_for

_ACCENT = (255, 214, 10)
_MAX_LINES = 4
_MAX_COLUMNS = 200  # More than a line holds; it bounds the work for a long text.
_ELLIPSIS = '...'


def annotate(frame: Rgb, answer: Answer) -> bytes:
    """A JPEG in the camera's own pixels: the regions boxed, and the text along the bottom."""
    return _draw(frame, answer.question, _answer_text(answer), answer.regions)


def annotate_sightings(
    frame: Rgb, sightings: Sequence[Sighting], summary: str, things: Sequence[str] = ()
) -> bytes:
    """Likewise for a find. Each box has its label, its score and its distance, if known."""
    regions = [Region(_sighting_text(each), each.roi) for each in sightings]
    return _draw(frame, find_question(things), summary, regions)


def _draw(frame: Rgb, question: str, text: str, regions: Sequence[Region]) -> bytes:
    picture = Image.fromarray(frame)
    size = max(12, picture.width // 40)
    draw = ImageDraw.Draw(picture, 'RGBA')

    asked = wrap(question, size, picture.width - size, max_lines=1)
    said = wrap(text, size, picture.width - size, _MAX_LINES)
    spacing = size * 5 // 4
    top = picture.height - spacing * (len(asked) + len(said)) - size // 2
    draw.rectangle((0, top, picture.width, picture.height), fill=(0, 0, 0, 170))
    for number, line in enumerate(asked + said):
        colour = _ACCENT if number < len(asked) else (255, 255, 255)
        _write(draw, size // 2, top + size // 4 + number * spacing, line, size, fill=colour)

    for region in regions:
        left, top = region.roi.x_offset, region.roi.y_offset
        box = (left, top, left + region.roi.width, top + region.roi.height)
        draw.rectangle(box, outline=_ACCENT, width=max(2, size // 6))
        style = {'fill': _ACCENT, 'stroke_width': 1, 'stroke_fill': 'black'}
        for label in wrap(region.label, size, picture.width, max_lines=1):
            length = sum(font.getlength(run) for run, font in font_runs(label, size))
            start = min(left + size // 3, picture.width - length)  # Not over the right edge.
            _write(draw, start, top + size // 4, label, size, **style)

    jpeg = BytesIO()
    picture.save(jpeg, 'JPEG', quality=85)
    return jpeg.getvalue()


def wrap(text: str, size: int, width: int, max_lines: int) -> list[str]:
    """Lines of at most `width` pixels. The last ends in an ellipsis if the text goes on."""
    rest = ' '.join(text.split())
    lines: list[str] = []
    while rest and len(lines) < max_lines:
        end = _line_end(rest, size, width)
        if end < len(rest) and len(lines) == max_lines - 1:
            return [*lines, rest[: _line_end(rest, size, width - size)].rstrip() + _ELLIPSIS]
        lines.append(rest[:end].rstrip())
        rest = rest[end:].lstrip()
    return lines


def _line_end(text: str, size: int, width: int) -> int:
    """At a space if one is near the edge, and else at the edge, as in Chinese or Thai."""
    head = text[:_MAX_COLUMNS]
    pairs = zip(head, fonts_for(head, size), strict=True)
    advances = (font.getlength(character) for character, font in pairs)
    fitting = max(1, bisect_right(list(accumulate(advances)), width))
    space = text.rfind(' ', fitting * 3 // 4, fitting + 1)
    return space if fitting < len(text) and space > 0 else fitting


def _write(draw: Any, left: float, top: int, line: str, size: int, **style: Any) -> None:
    for run, font in font_runs(line, size):
        draw.text((left, top + size), run, font=font, anchor='ls', **style)  # On one baseline.
        left += font.getlength(run)


def _sighting_text(sighting: Sighting) -> str:
    distance = '' if math.isnan(sighting.distance) else f', {sighting.distance:.1f} m'
    return f'{sighting.label} {sighting.score:.0%}{distance}'


def _answer_text(answer: Answer) -> str:
    if not answer.probabilities:
        return answer.text
    return f'{answer.choice or "unsure: " + answer.text} ({max(answer.probabilities):.0%})'
