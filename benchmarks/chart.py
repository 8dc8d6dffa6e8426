"""Draw the JSON of `cpu.py --json`, from standard input, as an SVG on standard output."""

import json
import sys
from collections.abc import Iterator
from html import escape
from typing import Any

ENGINES = ('axvlm', 'llama.cpp', 'transformers')
WIDTH, LEFT, SPAN, TOP, PITCH, BAR = 640, 110, 460, 64, 34, 22
PARTS = {'to the first token': '#1f5fa8', 'the rest of the answer': '#9cc3ea'}


def elements(results: dict[str, Any]) -> Iterator[str]:
    setup = results['setup']
    title = f'Seconds for 32 tokens about a new frame, on {setup["threads"]} threads'
    yield _text(12, 22, title, 'font-weight="bold"')
    for index, (label, colour) in enumerate(PARTS.items()):
        yield _box(LEFT + 150 * index, 37, 12, 12, colour)
        yield _text(LEFT + 150 * index + 18, 48, label)
    scale = SPAN / max(results[name]['total_s'] for name in ENGINES)
    for index, name in enumerate(ENGINES):
        first, total = (results[name][key] for key in ('first_token_s', 'total_s'))
        top = TOP + index * PITCH
        yield _text(LEFT - 8, top + 16, name, 'text-anchor="end"')
        for start, stop, colour in zip((0, first), (first, total), PARTS.values(), strict=True):
            yield _box(LEFT + start * scale, top, (stop - start) * scale, BAR, colour)
        yield _text(LEFT + total * scale + 6, top + 16, f'{total:.2f} s')


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.0f}" y="{y}" width="{width:.0f}" height="{height}" fill="{colour}"/>'


def _text(x: float, y: float, words: str, style: str = '') -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def main() -> None:
    height = TOP + len(ENGINES) * PITCH
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="13" fill="#222">',
        _box(0, 0, WIDTH, height, '#fff'),
        *elements(json.load(sys.stdin)),
        '</svg>',
        sep='\n',
    )


if __name__ == '__main__':
    main()
