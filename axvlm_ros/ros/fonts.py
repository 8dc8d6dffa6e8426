"""Fonts for any script: Pillow's own has little more than ASCII, and the system's have the rest."""

import logging
import subprocess
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import groupby

from PIL import ImageFont

logger = logging.getLogger(__name__)

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont


@dataclass(frozen=True, eq=False)
class SystemFont:
    file: str
    index: int
    bounds: list[int]
    """Of the ranges of code points that it has: a start, an end, the next start..."""

    def has(self, character: str) -> bool:
        return bisect_right(self.bounds, ord(character)) % 2 == 1


def font_runs(text: str, size: int) -> Iterator[tuple[str, Font]]:
    """The text in runs, each with a font that has its glyphs."""
    pairs = zip(text, fonts_for(text, size), strict=True)
    for font, run in groupby(pairs, key=lambda pair: pair[1]):
        yield ''.join(character for character, _ in run), font


def fonts_for(text: str, size: int) -> Iterator[Font]:
    """A font for each character. One is kept while it serves, so that spaces split no run."""
    font = None
    for character in text:
        if not text.isascii() and not (font and font.has(character)):
            font = _first_font_with(character)
        yield _load(font, size)


@lru_cache(maxsize=4096)
def _first_font_with(character: str) -> SystemFont | None:
    font = next((font for font in system_fonts() if font.has(character)), None)
    if not font and not character.isascii():
        _warn_of_missing_font()
    return font


@cache
def _warn_of_missing_font() -> None:
    logger.warning(
        'No font has some characters on the annotated image. Install fontconfig and a font for '
        'the script, such as fonts-wqy-microhei or fonts-noto, and restart the node.'
    )


@cache
def system_fonts() -> list[SystemFont]:
    """The scalable fonts that fontconfig knows, in its order of preference."""
    command = ['fc-match', '--sort', r'--format=%{outline}\t%{index}\t%{charset}\t%{file}\n']
    try:
        listing = subprocess.check_output(
            [*command, 'sans-serif'], text=True, errors='surrogateescape', timeout=10
        )
    except (OSError, subprocess.SubprocessError):
        return []
    rows = (line.split('\t', 3) for line in listing.splitlines() if line.startswith('True\t'))
    return [SystemFont(file, int(index), _bounds(charset)) for _, index, charset, file in rows]


def _bounds(charset: str) -> list[int]:
    """From fontconfig's hexadecimal ranges, such as '20-7e a0'."""
    ranges = (each.split('-') for each in charset.split())
    return [bound for ends in ranges for bound in (int(ends[0], 16), int(ends[-1], 16) + 1)]


@lru_cache(maxsize=16)
def _load(font: SystemFont | None, size: int) -> Font:
    if font:
        return ImageFont.truetype(font.file, size, font.index)
    return ImageFont.load_default(size)
