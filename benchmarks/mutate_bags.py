"""Damages bags in seeded ways, reads every frame of each, and counts what comes of it.

Each case changes one file of a sample once. It then reads each frame by its number, as `replay`
does, and by its time, as `test` does, and compares the pixels with the sound bag's. The exit status
is 1 after a traceback, a hang, an oversized allocation, or a silent change under a checksum.
"""

import logging
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from axvlm_ros.errors import VlmError
from axvlm_ros.frames import decode
from axvlm_ros.replay.bags.bag import Bag
from axvlm_ros.replay.bags.topics import choose_topic
from benchmarks.bag_samples import FORMATS, FRAMES, PERIOD, SAMPLES, TOPIC, checksummed
from benchmarks.mutation import FAULTS, Tally, mutate, read_options, run_cases
from test.replay.recordings import START

SAME, REFUSED = 'same', 'refused clearly'
WARNED = 'different, with a warning'
MISSED, UNGUARDED = 'silently different, under a checksum', 'silently different, no checksum'

_TIMES = [START + round((number + 0.5) * PERIOD * 1e9) for number in range(FRAMES)]


class Sample:
    """A sound bag, and each frame's pixels."""

    def __init__(self, folder: Path, format_name: str, camera: str) -> None:
        self.name = f'{format_name}, {camera}'
        folder.mkdir()
        self.path = FORMATS[format_name](folder, camera)
        self.files = {file: file.read_bytes() for file in sorted(folder.rglob('*.*'))}
        with Bag(self.path) as bag:
            self.pixels = {time: _pixels(bag, number) for number, time in enumerate(_TIMES)}
        if self.compare() != (SAME, ''):
            raise RuntimeError(f'The sound bag {self.name} gives {self.compare()}.')

    def compare(self) -> tuple[str, str]:
        """What the bag gives now, against what it gave."""
        try:
            bag = Bag(self.path)
        except VlmError as error:
            return REFUSED, str(error)
        with bag:
            refusals, changes = list(bag.warnings), []
            for what, is_same in self._checks(bag):
                try:
                    changes += [] if is_same() else [what]
                except VlmError as error:
                    refusals.append(str(error))
            if changes:
                return WARNED if bag.warnings else UNGUARDED, changes[0]
            return (REFUSED, refusals[0]) if refusals else (SAME, '')

    def _checks(self, bag: Bag) -> Iterator[tuple[str, Callable[[], bool]]]:
        def by_time(time: int) -> bool:
            number = bag.locate(TOPIC, (time - START) / 1e9 + PERIOD / 10, 2.0)
            return _pixels(bag, number) == self.pixels[time]

        def by_number(number: int) -> bool:
            return _pixels(bag, number) == self.pixels.get(int(bag.times(TOPIC)[number]))

        yield 'the camera', lambda: choose_topic(bag, TOPIC) == TOPIC
        if TOPIC in bag.topics:
            for number in range(len(bag.times(TOPIC))):
                yield f'frame {number}', partial(by_number, number)
            for number, time in enumerate(_TIMES):
                yield f'the time of frame {number}', partial(by_time, time)


def _pixels(bag: Bag, number: int) -> tuple[tuple[int, ...], bytes]:
    rgb = decode(bag.frame(TOPIC, number).message())
    return rgb.shape, rgb.tobytes()


def run(seed: int, numbers: Sequence[int], kinds: Sequence[tuple[str, str]] = SAMPLES) -> Tally:
    """A case depends only on the seed and on its number."""

    def case(number: int) -> tuple[str, str]:
        rng, sample = random.Random(f'{seed} {number}'), samples[number % len(samples)]
        damaged = rng.choice([*sample.files])
        mutation = mutate(sample.files[damaged], rng)
        for file, data in sample.files.items():
            file.write_bytes(mutation.data if file == damaged else data)
        outcome, detail = sample.compare()
        end = max(mutation.end, mutation.start + 1)
        if outcome == UNGUARDED and any(
            each.start <= mutation.start and end <= each.stop
            for each in checksummed(sample.files[damaged])
        ):
            outcome = MISSED
        return outcome, f'{sample.name}: {mutation} in {damaged.name}: {detail}'

    with tempfile.TemporaryDirectory() as folder:
        samples = [Sample(Path(folder, str(n)), *kind) for n, kind in enumerate(kinds)]
        return run_cases(case, numbers)


def main() -> None:
    options = read_options(__doc__, cases=10_000)
    logging.disable()
    tally = run(options.seed, range(options.cases))
    print(*tally.details(*FAULTS, MISSED, *options.show), tally.table(), sep='\n')
    unguarded = (why.partition(',')[0] for name, why in tally.results.values() if name == UNGUARDED)
    print(f'\n{UNGUARDED}:', dict(Counter(unguarded).most_common()))
    sys.exit(bool(tally.details(*FAULTS, MISSED)))


if __name__ == '__main__':
    main()
