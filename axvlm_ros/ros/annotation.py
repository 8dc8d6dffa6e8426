"""A frame with its answer drawn on."""

import textwrap
from io import BytesIO

from PIL import Image, ImageDraw, ImageFont

from axvlm_ros.engine import Answer
from axvlm_ros.frames import Rgb

_ACCENT = (255, 214, 10)
_MAX_LINES = 4


def annotate(frame: Rgb, answer: Answer) -> bytes:
    """A JPEG in the camera's own pixels: the regions boxed, and the text along the bottom."""
    picture = Image.fromarray(frame)
    size = max(12, picture.width // 40)
    font = ImageFont.load_default(size)
    draw = ImageDraw.Draw(picture, 'RGBA')

    columns = max(8, int(picture.width / (0.55 * size)))
    asked = textwrap.wrap(answer.question, columns, max_lines=1, placeholder='...')
    said = textwrap.wrap(_answer_text(answer), columns, max_lines=_MAX_LINES, placeholder='...')
    spacing = size * 5 // 4
    top = picture.height - spacing * (len(asked) + len(said)) - size // 2
    draw.rectangle((0, top, picture.width, picture.height), fill=(0, 0, 0, 170))
    for number, line in enumerate(asked + said):
        colour = _ACCENT if number < len(asked) else (255, 255, 255)
        draw.text((size // 2, top + size // 4 + number * spacing), line, colour, font)

    for region in answer.regions:
        left, top = region.roi.x_offset, region.roi.y_offset
        box = (left, top, left + region.roi.width, top + region.roi.height)
        draw.rectangle(box, outline=_ACCENT, width=max(2, size // 6))
        corner = (left + size // 3, top + size // 4)
        draw.text(corner, region.label, _ACCENT, font, stroke_width=1, stroke_fill='black')

    jpeg = BytesIO()
    picture.save(jpeg, 'JPEG', quality=85)
    return jpeg.getvalue()


def _answer_text(answer: Answer) -> str:
    if not answer.probabilities:
        return answer.text
    return f'{answer.choice or "unsure: " + answer.text} ({max(answer.probabilities):.0%})'
