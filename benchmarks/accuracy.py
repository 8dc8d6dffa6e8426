"""How often a model is right about what is in a photo, through `vlm.check` and `vlm.choose`.

The folder holds COCO photos and a labels.json: a list of {"file", "objects"}, where each object
has a "name" and an "area_fraction". Each photo is asked about up to three objects that fill at
least 2% of it, and about as many that other photos show and it does not. Then the model chooses
among its largest object and three absent ones.
"""

import argparse
import json
import random
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import axvlm_ros

SMALLEST_AREA = 0.02
SURE = 0.8


class Case(NamedTuple):
    photo: Path
    present: list[str]
    """The largest first."""
    absent: list[str]
    choices: list[str]


def read_cases(folder: Path) -> Iterator[Case]:
    photos = json.loads((folder / 'labels.json').read_bytes())
    all_names = {thing['name'] for photo in photos for thing in photo['objects']}
    rng = random.Random(0)
    for photo in photos:
        things = sorted(photo['objects'], key=lambda thing: -thing['area_fraction'])
        large = (thing['name'] for thing in things if thing['area_fraction'] >= SMALLEST_AREA)
        if present := list(dict.fromkeys(large))[:3]:
            absent = rng.sample(sorted(all_names - {thing['name'] for thing in things}), 3)
            choices = rng.sample([present[0], *absent], 4)
            yield Case(folder / photo['file'], present, absent[: len(present)], choices)


def score(vlm: axvlm_ros.Vlm, cases: list[Case]) -> list[str]:
    """The cells of a table row."""
    present, absent, chosen = [], [], []  # The first two hold each correct answer's probability.
    for case in cases:
        p_yes = vlm.check(case.photo, [_question(name) for name in case.present + case.absent])
        present += p_yes[: len(case.present)]
        absent += (1 - yes for yes in p_yes[len(case.present) :])
        answer = vlm.choose(case.photo, 'What is in the image?', case.choices)
        chosen.append(answer.text == case.present[0])
    sure = [p for p in present + absent if max(p, 1 - p) >= SURE]
    return [
        _count_correct(outcomes) for outcomes in (present + absent, present, absent, sure, chosen)
    ]


def _question(name: str) -> str:
    return f'Is there {"an" if name[0] in "aeiou" else "a"} {name} in the image?'


def _count_correct(outcomes: list[float]) -> str:
    return f'{sum(p > 0.5 for p in outcomes)} of {len(outcomes)}'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path)
    parser.add_argument('--model', default=axvlm_ros.DEFAULT_MODEL)
    parser.add_argument('--resolution', type=int, nargs='+', default=[512, 384, 256, 128])
    parser.add_argument('--low-memory', action='store_true')
    parser.add_argument('--threads', type=int, default=0)
    arguments = parser.parse_args()
    cases = list(read_cases(arguments.folder))
    options = {'cpu_low_memory': arguments.low_memory, 'cpu_threads': arguments.threads}
    print(f'| `cpu.resolution` | Yes or no | Present | Absent | When {SURE} sure | One of four |')
    print('|---|---|---|---|---|---|')
    for resolution in arguments.resolution:
        with axvlm_ros.load(arguments.model, cpu_resolution=resolution, **options) as vlm:
            print('|', resolution, '|', ' | '.join(score(vlm, cases)), '|', flush=True)


if __name__ == '__main__':
    main()
