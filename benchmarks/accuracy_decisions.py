"""Decisions, through `vlm.check` and `vlm.choose`.

Each photo is asked about up to three of its large objects, and about as many that other photos
show and it does not. Then the model chooses among its largest object and three absent ones.
"""

import random
from collections.abc import Iterator
from typing import NamedTuple

from accuracy_photos import Photo, Show, tally

import axvlm_ros

SURE = 0.8
COLUMNS = ['Yes or no', 'Present', 'Absent', f'When {SURE} sure', 'One of four']


class Case(NamedTuple):
    photo: Photo
    present: list[str]
    """The largest first."""
    absent: list[str]
    choices: list[str]


def cases(photos: list[Photo]) -> Iterator[Case]:
    all_names = {name for photo in photos for name in photo.labelled}
    rng = random.Random(0)
    for photo in photos:
        if present := photo.large[:3]:
            absent = rng.sample(sorted(all_names - photo.labelled), 3)
            choices = rng.sample([present[0], *absent], 4)
            yield Case(photo, present, absent[: len(present)], choices)


def score(vlm: axvlm_ros.Vlm, photos: list[Photo], show: Show) -> list[list[str]]:
    present, absent, chosen = [], [], []  # The first two hold each correct answer's probability.
    for case in cases(photos):
        names = case.present + case.absent
        p_yes = vlm.check(case.photo.path, [presence_question(name) for name in names])
        present += p_yes[: len(case.present)]
        absent += (1 - yes for yes in p_yes[len(case.present) :])
        answer = vlm.choose(case.photo.path, 'What is in the image?', case.choices)
        chosen.append(answer.text == case.present[0])
        checked = ', '.join(f'{name} {yes:.2f}' for name, yes in zip(names, p_yes, strict=True))
        show(case.photo, f'{checked}; chose {answer.text}')
    sure = [p for p in present + absent if max(p, 1 - p) >= SURE]
    columns = (present + absent, present, absent, sure, chosen)
    return [[tally([p > 0.5 for p in column]) for column in columns]]


def presence_question(name: str) -> str:
    return f'Is there {"an" if name[0] in "aeiou" else "a"} {name} in the image?'
