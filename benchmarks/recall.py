"""Recall's speed and memory at 10,000 and 100,000 frames, against one encoding of a picture.

The frames repeat a folder's photos, with their real vectors and JPEGs. On a `tour`, each frame is
at a place of its own; on `laps`, none has a pose, so nearly all are repeats that the search must
pass over. A fresh process loads the finder, opens the file, and recalls the things. `index` is a
request's time outside the finder; `request` is all of it, with the finder's confirmations.
The files are written to the temporary folder, one at a time: 100,000 frames take 2 to 3 GB.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from axvlm_ros.engine import Cancel, Options, Request
from axvlm_ros.engine.arrays import Floats
from axvlm_ros.finder.siglip_finder import SiglipFinder
from axvlm_ros.frames import as_rgb
from axvlm_ros.geometry.poses import NO_ROTATION, Pose
from axvlm_ros.recall.search import search
from axvlm_ros.recall.snapshot import Snapshot
from axvlm_ros.recall.store import Store

NOISE = 0.1  # The length of what is added to each unit vector, so that no two are equal.


class TimedFinder:
    """Adds up the time inside the finder."""

    def __init__(self, finder: SiglipFinder) -> None:
        self.seconds, self.confirmations = 0.0, 0
        self._finder = finder

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            result, seconds = measure(getattr(self._finder, name), *arguments)
            self.seconds += seconds
            self.confirmations += name == 'find'
            return result

        return timed


def measure(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    began = perf_counter()
    return function(*arguments), perf_counter() - began


def megabytes(key: str) -> float:
    status = dict(line.split(':', 1) for line in Path('/proc/self/status').read_text().splitlines())
    return int(status[key].split()[0]) * 1024 / 1e6


def write(store: Store, photos: list[tuple[Snapshot, Floats]], frames: int, route: str) -> None:
    store._database.execute('PRAGMA synchronous = OFF')  # Or it would take an hour.
    random = np.random.default_rng(0)
    for number in range(frames):
        snapshot, vector = photos[number % len(photos)]
        pose = Pose('map', (2.0 * number, 0.0, 0.0), NO_ROTATION) if route == 'tour' else None
        noise = random.normal(0, NOISE / np.sqrt(len(vector)), len(vector))
        store.add(replace(snapshot, seen=number, viewpoint=pose), vector + noise)


def read(path: Path, photo: Path, things: list[str]) -> dict[str, Any]:
    finder, cancel, picture = SiglipFinder(Options()), Cancel(), as_rgb(photo)
    finder.find(Snapshot.of(picture).picture(), things, Request.min_score, cancel)
    finder.embed_text(things[0], cancel)
    encodings = [measure(finder.embed_picture, picture, cancel)[1]]
    Path('/proc/self/clear_refs').write_text('5')  # The peak starts again from here.
    models = megabytes('VmRSS')
    store, open_time = measure(Store, path, finder.vector_space(cancel))
    requests = []
    for thing, newest_first in product(things, (False, True)):
        timed = TimedFinder(finder)
        query = thing, Request.min_score, cancel, 3, newest_first
        _, seconds = measure(search, store, timed, *query)
        requests.append((seconds - timed.seconds, seconds, timed.confirmations))
        picture = np.roll(picture, 1, axis=1)  # A new one, which no cache holds.
        encodings.append(measure(finder.embed_picture, picture, cancel)[1])
    encoding = statistics.median(encodings)
    index, request, confirmations = np.array(requests).T / [[encoding], [encoding], [1]]
    spreads = {'index_ratio': index, 'request_ratio': request, 'confirmations': confirmations}
    return {
        'encoding_seconds': encoding,
        **{name: [np.median(values), values.max()] for name, values in spreads.items()},
        'open_seconds': open_time,
        'memory_mb': megabytes('VmHWM') - models,
        'file_mb': path.stat().st_size / 1e6,
    }


def report(name: str, result: dict[str, Any]) -> None:
    index, request, confirmations = (
        '{:.3g} (at most {:.3g})'.format(*result[key])
        for key in ('index_ratio', 'request_ratio', 'confirmations')
    )
    print(
        f'{name}: in encodings of {result["encoding_seconds"]:.2f} s, index {index} and request '
        f'{request}, with {confirmations} confirmations; {result["memory_mb"]:.0f} MB beyond the '
        f'finder; {result["file_mb"]:.0f} MB open in {result["open_seconds"]:.1f} s',
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('folder', type=Path, help='of JPEG photos')
    parser.add_argument('--frames', type=int, nargs='+', default=[10_000, 100_000])
    parser.add_argument('--things', nargs='+', default=['fire extinguisher', 'person', 'elephant'])
    parser.add_argument('--json', action='store_true')
    parser.add_argument('--read', type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not (files := sorted(options.folder.glob('*.jpg'))):
        parser.error(f'{options.folder} holds no .jpg file')
    if options.read:
        print(json.dumps(read(options.read, files[0], options.things)))
        return
    with closing(SiglipFinder(Options())) as finder:
        space = finder.vector_space(Cancel())
        photos = [(Snapshot.of(p), finder.embed_picture(p, Cancel())) for p in map(as_rgb, files)]
    results = {}
    for frames, route in product(options.frames, ('tour', 'laps')):
        with tempfile.TemporaryDirectory() as folder:
            with closing(Store(Path(folder, 'seen.db'), space)) as store:
                write(store, photos, frames, route)
            command = [sys.executable, *sys.argv, '--read', store.path]
            result = json.loads(subprocess.check_output(command))
        results[name := f'{frames:,} frames, {route}'] = result
        if not options.json:
            report(name, result)
    if options.json:
        print(json.dumps(results))


if __name__ == '__main__':
    main()
