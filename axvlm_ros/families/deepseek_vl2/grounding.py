"""Read boxes out of an answer: `<|ref|>LABEL<|/ref|><|det|>[[x1, y1, x2, y2], ...]<|/det|>`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from axvlm_ros.engine import Region, Roi, Tokenizer

_FULL_SCALE = 999
_BOX = re.compile(r'\[' + ','.join([r'\s*(\d{1,4})\s*'] * 4) + r'\]', re.ASCII)


def read_regions(
    tokenizer: Tokenizer, ids: Sequence[int], label: str, width: int, height: int
) -> Iterator[Region]:
    """Every whole box, even in an answer that was cut short; `label` serves until one is named."""
    for marker, text in _marked_texts(tokenizer, ids):
        if marker == tokenizer.marker('<|ref|>'):
            label = text.strip() or label
        elif marker == tokenizer.marker('<|det|>'):
            for box in _BOX.findall(text):
                x_offset, box_width = _span(box[0::2], width)
                y_offset, box_height = _span(box[1::2], height)
                yield Region(label, Roi(x_offset, y_offset, box_width, box_height))


def _marked_texts(tokenizer: Tokenizer, ids: Sequence[int]) -> Iterator[tuple[int, str]]:
    """Each marker, with the text between it and the next."""
    markers = set(tokenizer.markers.values())
    places = [place for place, token in enumerate(ids) if token in markers]
    for place, end in zip(places, [*places[1:], len(ids)], strict=False):
        yield ids[place], tokenizer.decode(ids[place + 1 : end])


def _span(edges: Sequence[str], size: int) -> tuple[int, int]:
    """The offset and length in pixels: inside the picture, and never 0, which means all of it."""
    low, high = sorted(min(int(edge), _FULL_SCALE) * size // _FULL_SCALE for edge in edges)
    low = min(low, size - 1)
    return low, max(high - low, 1)
