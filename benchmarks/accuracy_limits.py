"""What a model cannot be asked, and whether the ways round it in docs/questions.md work.

Sides, distances and motion are each asked both ways, so a model that guesses gets half right.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from accuracy_decisions import presence_question
from accuracy_photos import SMALLEST_AREA, Photo, Show, tally
from PIL import Image, ImageDraw, ImageFont, ImageOps

import axvlm_ros

COLUMNS = ['Asked', 'Right']
WORDS = ['PALLET', 'KITCHEN', 'DANGER', 'LOBBY', 'STORAGE', 'OFFICE', 'GARDEN', 'CLOSED']
Trials = Iterator[tuple[str, bool]]


def score(vlm: axvlm_ros.Vlm, photos: list[Photo], show: Show) -> list[list[str]]:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for trial in (_counts, _wordings, _small_things, _sides, _depth, _text, _covered_lens):
        for number, photo in enumerate(photos):
            for row, is_right in trial(vlm, photo, number):
                outcomes[row].append(is_right)
                show(photo, f'{row}: {"right" if is_right else "wrong"}')
    return [[row, tally(results)] for row, results in outcomes.items()]


def _counts(vlm: axvlm_ros.Vlm, photo: Photo, number: int) -> Trials:
    for name in photo.large:
        count = sum(thing['name'] == name for thing in photo.objects)
        schema = {'type': 'integer', 'description': f'{name} count'}
        said = int(vlm.ask(photo.path, json_schema=schema).text)
        yield f'An exact count, of {"one or two" if count < 3 else "three or more"}', said == count


def _wordings(vlm: axvlm_ros.Vlm, photo: Photo, number: int) -> Trials:
    if (shown := photo.shows({'person'})) is None:
        return
    for question, right in (
        ('Is there a person?', shown),
        ('Is anyone there?', shown),
        ('Is the scene free of people?', not shown),
        ('图中有人吗？', shown),
    ):
        yield f'"{question}"', (vlm.check(photo.path, [question])[0] > 0.5) == right


def _small_things(vlm: axvlm_ros.Vlm, photo: Photo, number: int) -> Trials:
    names = sorted(photo.labelled - set(photo.large))
    for p_yes in vlm.check(photo.path, [presence_question(name) for name in names]):
        yield f'A thing under {SMALLEST_AREA:.0%} of the photo is there', p_yes > 0.5


def _sides(vlm: axvlm_ros.Vlm, photo: Photo, number: int) -> Trials:
    """About the largest thing whose class lies in one half, in the photo and in its mirror."""
    image = _open(photo)
    middle = image.width // 2
    for name in photo.large:
        boxes = [thing['bbox_xywh'] for thing in photo.objects if thing['name'] == name]
        edges = [x + share * width for x, _, width, _ in boxes for share in (0.2, 0.8)]
        if len(sides := {edge < middle for edge in edges}) == 1:
            break
    else:
        return
    [on_left] = sides
    for picture, is_left in ((image, on_left), (ImageOps.mirror(image), not on_left)):
        answer = vlm.choose(picture, f'On which side is the {name}?', ['left', 'right'])
        yield 'Left or right', (answer.text == 'left') == is_left
    halves = (image.crop((x, 0, x + middle, image.height)) for x in (0, middle))
    left, right = (vlm.check(half, [presence_question(name)])[0] for half in halves)
    yield 'Left or right, as the half with the likelier yes', (left > right) == on_left


def _depth(vlm: axvlm_ros.Vlm, photo: Photo, number: int) -> Trials:
    """The middle of a photo, enlarged around its largest person, is that person come closer."""
    person = next((thing for thing in photo.objects if thing['name'] == 'person'), None)
    if not person or not SMALLEST_AREA <= person['area_fraction'] < 0.15:
        return
    far, (x, y, width, height) = _open(photo), person['bbox_xywh']
    left, top = (x + width / 2) / 2, (y + height / 2) / 2
    near = far.resize(far.size, box=(left, top, left + far.width / 2, top + far.height / 2))
    question, schema = 'How many metres away is the person?', {'type': 'number'}
    before, after = (float(vlm.ask(p, question, json_schema=schema).text) for p in (far, near))
    yield 'A distance falls when the person is twice as large', after < before
    for frames, approaches in (([far, near], True), ([near, far], False)):
        [p_yes] = vlm.check(frames, ['Is the person approaching?'])
        yield 'Approaching or not, from two frames', (p_yes > 0.5) == approaches


def _text(vlm: axvlm_ros.Vlm, photo: Photo, number: int) -> Trials:
    if number >= len(WORDS):
        return
    word = WORDS[number]
    for size in (48, 12):
        frame = _open(photo).resize((1280, 720))
        draw = ImageDraw.Draw(frame)
        draw.rectangle((800 - 3 * size, 200 - size, 800 + 3 * size, 200 + size), 'white')
        draw.text((800, 200), word, 'black', ImageFont.load_default(size), anchor='mm')
        views = {f'A word in {size}-pixel type, at 720p': frame}
        if size == 12:
            views['The same, in a roi of 320x180'] = frame.crop((640, 110, 960, 290))
        for row, view in views.items():
            yield row, word in vlm.ask(view, 'What does the sign say?', max_tokens=16).text.upper()


def _covered_lens(vlm: axvlm_ros.Vlm, photo: Photo, number: int) -> Trials:
    if number >= 8:
        return
    dark = np.random.default_rng(number).integers(0, 4 + 2 * number, (480, 640, 3), np.uint8)
    for picture, is_covered in ((dark, True), (photo.path, False)):
        [p_yes] = vlm.check(picture, ['Is the camera blocked?'])
        yield '"Is the camera blocked?", of dark noise and of photos', (p_yes > 0.5) == is_covered


def _open(photo: Photo) -> Image.Image:
    return Image.open(photo.path).convert('RGB')
