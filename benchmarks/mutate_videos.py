"""Damages video files in seeded ways, reads every frame of each, and counts what comes of it.

Each case changes one clip once, asks for the middle of each frame's time, and compares the pixels
with those that FFmpeg decodes from the sound clip. The exit status is 1 after a traceback, a hang
or an oversized allocation.
"""

import logging
import random
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import numpy as np

from axvlm_ros.errors import VlmError
from axvlm_ros.frames import decode
from axvlm_ros.replay.sources import open_source
from benchmarks.mutation import FAULTS, Tally, mutate, read_options, run_cases
from test.replay.videos import decoded, panning, write_video

SAME, REFUSED = 'same', 'refused clearly'
WARNED, SILENT = 'different, with a warning', 'silently different'

FRAMES = 30
CLIPS = {
    'h264.mp4': {'movflags': 'faststart'},
    'h264-fragments.mp4': {'movflags': 'frag_keyframe+empty_moov+delay_moov'},
    'h264.mkv': {},
    'h264.avi': {},
    'h265.mov': {'codec': 'libx265'},
    'h265.mkv': {'codec': 'libx265'},
    'mpeg4.mp4': {'codec': 'mpeg4'},
    'mpeg4.avi': {'codec': 'mpeg4'},
    'mjpeg.avi': {'codec': 'mjpeg'},
    'vp8.webm': {'codec': 'libvpx'},
    'vp9.webm': {'codec': 'libvpx-vp9'},
    'av1.mp4': {'codec': 'libsvtav1'},
}


class Sample:
    """A sound clip, and each frame's pixels."""

    def __init__(self, path: Path) -> None:
        write_video(path, panning(FRAMES), range(0, 100 * FRAMES, 100), **CLIPS[path.name])
        self.path, self.data = path, path.read_bytes()
        self.pixels = decoded(path)
        if self.compare() != (SAME, ''):
            raise RuntimeError(f'The sound clip {path.name} gives {self.compare()}.')

    def compare(self) -> tuple[str, str]:
        """What the clip gives now, against what it gave."""
        try:
            video = open_source(self.path)
        except VlmError as error:
            return REFUSED, str(error)
        with video:
            refusals, changed = [], []
            for number, pixels in enumerate(self.pixels):
                try:
                    frame = video.frame('', video.locate('', number / 10 + 0.05, 2.0))
                    changed += [] if np.array_equal(decode(frame.message()), pixels) else [number]
                except VlmError as error:
                    refusals.append(str(error))
            if changed:
                return WARNED if video.warnings else SILENT, f'frames {changed}'
            return (REFUSED, refusals[0]) if refusals else (SAME, '')


def run(seed: int, numbers: Sequence[int], names: Sequence[str] = tuple(CLIPS)) -> Tally:
    """A case depends only on the seed and on its number."""

    def case(number: int) -> tuple[str, str]:
        sample = samples[number % len(samples)]
        mutation = mutate(sample.data, random.Random(f'{seed} {number}'))
        sample.path.write_bytes(mutation.data)
        outcome, detail = sample.compare()
        return outcome, f'{sample.path.name}: {mutation}: {detail}'

    with tempfile.TemporaryDirectory() as folder:
        samples = [Sample(Path(folder, name)) for name in names]
        return run_cases(case, numbers)


def main() -> None:
    options = read_options(__doc__, cases=1200)
    logging.disable()
    tally = run(options.seed, range(options.cases))
    print(*tally.details(*FAULTS, *options.show), tally.table(), sep='\n')
    silent = (why.partition(':')[0] for name, why in tally.results.values() if name == SILENT)
    print(f'\n{SILENT}:', dict(Counter(silent).most_common()))
    sys.exit(bool(tally.details(*FAULTS)))


if __name__ == '__main__':
    main()
