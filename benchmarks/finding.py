"""How well and how fast things are found in labelled photos, by a find, a search and recall.

The folder is that of accuracy.py, with the photos in one subfolder. All runs at the default
`finder.min_score`. Every name that is labelled anywhere is looked for in every photo.
"""

import argparse
import statistics
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import astuple
from functools import partial
from pathlib import Path
from time import perf_counter

from accuracy_photos import Photo, read_photos, tally

import axvlm_ros
from axvlm_ros.engine import Cancel, Options, Request
from axvlm_ros.finder.siglip_finder import SiglipFinder
from axvlm_ros.frames import as_rgb
from axvlm_ros.recall.search import search as recall
from axvlm_ros.recall.snapshot import Snapshot
from axvlm_ros.recall.store import Store
from axvlm_ros.replay.search.searching import search

SMALLEST, LARGEST = 0.015, 0.25

Box = Sequence[float]
"""x, y, width, height."""
Rows = Iterator[tuple[str, str]]


def is_centred_in(box: Box, other: Box) -> bool:
    return all(0 <= box[i] + box[i + 2] / 2 - other[i] <= other[i + 2] for i in (0, 1))


def overlap(a: Box, b: Box) -> float:
    """Intersection over union."""
    width, height = (
        max(0, min(a[i] + a[i + 2], b[i] + b[i + 2]) - max(a[i], b[i])) for i in (0, 1)
    )
    return width * height / (a[2] * a[3] + b[2] * b[3] - width * height)


def largest(photo: Photo, name: str) -> float:
    return max((t['area_fraction'] for t in photo.objects if t['name'] == name), default=0)


def names_in(photos: Sequence[Photo], smallest: float = 0.0) -> list[str]:
    things = (thing for photo in photos for thing in photo.objects)
    return sorted({thing['name'] for thing in things if thing['area_fraction'] >= smallest})


def boxes(photos: Sequence[Photo], finder: SiglipFinder) -> Rows:
    centred, overlaps, small, large, false_alarms, further = [], [], [], [], [], []
    names = names_in(photos)
    for photo in photos:
        sightings = finder.find(as_rgb(photo.path), names, Request.min_score, Cancel())
        for name in names:
            found = [astuple(each.roi) for each in sightings if each.label == name]
            truth = [thing['bbox_xywh'] for thing in photo.objects if thing['name'] == name]
            if not truth:
                false_alarms.append(bool(found))
                continue
            on = [{i for i, box in enumerate(truth) if is_centred_in(f, box)} for f in found]
            area = largest(photo, name)
            cases = small if area < SMALLEST else large if area > LARGEST else centred
            cases.append(bool(found and on[0]))
            if cases is centred and found:
                overlaps.append(max(overlap(found[0], box) for box in truth))
            further += [
                'nothing' if not hit else 'another' if hit - set().union(*on[:i]) else 'the same'
                for i, hit in enumerate(on)
                if i
            ]
    yield 'The best box is centred on a thing of 1.5% to 25%', tally(centred)
    yield 'Mean overlap (IoU) of those that are found', f'{statistics.mean(overlaps):.2f}'
    yield 'Of those, an overlap of 0.5 or more', tally([each >= 0.5 for each in overlaps])
    yield 'Centred on a smaller thing; on a larger', f'{tally(small)}; {tally(large)}'
    yield 'An absent thing is found', tally(false_alarms)
    for kind in ('another', 'the same', 'nothing'):
        yield f'A further sighting is on {kind}', tally([each == kind for each in further])


def searches(photos: Sequence[Photo], finder: SiglipFinder) -> Rows:
    by_file, names = {photo.path.name: photo for photo in photos}, names_in(photos, SMALLEST)
    best = {}
    for start in range(0, len(names), 32):
        found = search(photos[0].path.parent, names[start : start + 32], count=1)
        best |= {each.sighting.label: by_file[Path(each.file).name] for each in found.results}
    shown = [name in best and name in best[name].labelled for name in names]
    yield '`axvlm find`: the best photo shows the thing', tally(shown)

    frames = {}
    for file, photo in by_file.items():
        picture = as_rgb(photo.path)
        frames[file] = Snapshot.of(picture, camera=file), finder.embed_picture(picture, Cancel())

    def recalled(name: str, files: Sequence[str]) -> Photo | None:
        with tempfile.TemporaryDirectory() as folder, closing(Store(Path(folder, 'db'), '')) as db:
            for file in files:
                db.add(*frames[file])
            matches = recall(db, finder, name, Request.min_score, Cancel())
        return by_file[matches[0].snapshot.camera] if matches else None

    answers = {name: recalled(name, list(by_file)) for name in names}
    shown = [bool(photo and name in photo.labelled) for name, photo in answers.items()]
    yield 'Recall: the best photo shows the thing', tally(shown)
    without = {name: [f for f in by_file if name not in by_file[f].labelled] for name in names}
    invented = [recalled(name, files) is not None for name, files in without.items()]
    yield 'Recall finds it although its photos are taken out', tally(invented)


def cost(photos: Sequence[Photo], finder: SiglipFinder) -> Rows:
    """The calls take turns on each photo, which is new to both models."""
    ten = names_in(photos)[:10]
    with axvlm_ros.load() as vlm:
        vlm.finder = finder
        calls: dict[str, Callable[..., object]] = {
            'A first yes/no question': partial(vlm.ask, question='Is there a cup?', yes_no=True),
            'A find': partial(vlm.find, things=['cup']),
            'A find of ten things': partial(vlm.find, things=ten),
            'A find by a name that is new': lambda p: vlm.find(p, [f'box {p.sum()}']),
        }
        times: dict[str, list[float]] = {name: [] for name in calls}
        for photo in photos[:16]:
            picture = as_rgb(photo.path)
            for name, call in calls.items():
                began = perf_counter()
                call(picture)
                times[name].append(perf_counter() - began)
    medians = {name: statistics.median(each[1:]) for name, each in times.items()}
    for name, seconds in medians.items():
        yield name, f'{seconds:.2f} s, {seconds / medians["A first yes/no question"]:.2f} times'


PARTS = {'boxes': boxes, 'searches': searches, 'cost': cost}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path)
    parser.add_argument('--part', nargs='+', choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    photos = read_photos(arguments.folder)
    for part in arguments.part:
        with closing(SiglipFinder(Options())) as finder:
            for measure, result in PARTS[part](photos, finder):
                print(f'| {measure} | {result} |', flush=True)


if __name__ == '__main__':
    main()
