"""The comparison behind scene_reuse at 720p: how often noise passes, and what change is seen.

The photos are real. The noise and the changes are simulated.
"""

import argparse
import itertools
import statistics
import sys
from pathlib import Path
from time import perf_counter

import av
import numpy as np
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[1]))

from axvlm_ros.frames.change import Signature, is_unchanged
from test.frames import sensor
from test.pictures import ASTRONAUT, CAT, COFFEE, plain

QUALITIES = (0, 95, 75, 50)
CAMERAS = ((0, 0, 'white'), (2, 0, 'white'), (4, 75, 'demosaiced'), (8, 50, 'demosaiced'))
"""Sigma, JPEG quality and kind of noise."""
PAIRS = list(itertools.combinations(range(10), 2))
PATCH = 64
"""Only so much of a frame is captured anew for each trial. It is whole blocks of JPEG."""
SAME_LUMA = np.array([1.0, -0.51, 0.0])


def digits(patch, x, y, contrast, trial):
    return [sensor.with_digit(patch, each, x, y, contrast) for each in PAIRS[trial % len(PAIRS)]]


def coloured_digits(patch, x, y, _, trial):
    colours = sensor.EQUALLY_BRIGHT[trial // len(PAIRS) % len(sensor.EQUALLY_BRIGHT)]
    pair = PAIRS[trial % len(PAIRS)]
    return [sensor.with_coloured_digit(patch, each, x, y, colours) for each in pair]


def line(patch, x, y, levels, _):
    changed = patch.copy()
    changed[y] = sensor.with_tint(patch, 0, 0, PATCH, levels)[y]
    return patch, changed


def square(side, direction=1):
    return lambda patch, x, y, levels, _: (
        patch,
        sensor.with_tint(patch, x, y, side, levels * direction),
    )


def led(patch, x, y, side, _):
    return [sensor.with_square(patch, x, y, side, each) for each in ((255, 0, 0), (0, 130, 0))]


LEVELS = (4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128)
CHANGES = {
    'Digit in a 16 px font, contrast': (digits, (16, 24, 32, 48, 64, 80, 96, 112, 128)),
    '1 px line, contrast': (line, LEVELS),
    '4 px object, contrast': (square(4), LEVELS),
    '8 px object, contrast': (square(8), LEVELS),
    '24 px object, contrast': (square(24), LEVELS),
    '8 px object of equal brightness, levels of red': (square(8, SAME_LUMA), LEVELS),
    '24 px object of equal brightness, levels of red': (square(24, SAME_LUMA), LEVELS),
    'LED from red to equally bright green, px': (led, (1, 2, 3, 4, 5, 6, 8)),
}


def compare(*pictures, is_video=False):
    return is_unchanged(*(Signature.of(each, is_video=is_video) for each in pictures))


def row(*cells):
    print('|', ' | '.join(map(str, cells)), '|', flush=True)


def heading(*cells):
    print()
    row(*cells)
    row(*['---'] * len(cells))


def name_of(camera):
    sigma, quality, kind = camera
    return f'{kind} {sigma}, {f"JPEG {quality}" if quality else "raw"}' if sigma else 'no noise'


def cost(photo, rng):
    heading('Size', 'Median ms to compare an unchanged frame')
    for size in ((640, 480), (1280, 720), (1920, 1080)):
        first, second = (sensor.noisy(sensor.resized(photo, size), rng, 4) for _ in range(2))
        reference, times = Signature.of(first), []
        for _ in range(50):
            began = perf_counter()
            assert is_unchanged(reference, Signature.of(second))
            times.append(1000 * (perf_counter() - began))
        row('{}x{}'.format(*size), f'{statistics.median(times):.1f}')


def through_jpeg(frames, quality):
    return [sensor.compressed(frame, quality) for frame in frames]


def through_h264(frames):
    """As a live camera would send them, with a key frame after every two predicted ones."""
    encoder, decoder = av.CodecContext.create('libx264', 'w'), av.CodecContext.create('h264', 'r')
    encoder.height, encoder.width = frames[0].shape[:2]
    encoder.pix_fmt = 'yuv420p'
    encoder.options = {'preset': 'veryfast', 'tune': 'zerolatency', 'crf': '23', 'g': '3'}
    packets = [p for each in frames for p in encoder.encode(av.VideoFrame.from_ndarray(each))]
    return [each.to_ndarray(format='rgb24') for p in packets for each in decoder.decode(p)]


def hits(photos, rng):
    jpegs = (f'JPEG {quality}' for quality in QUALITIES[1:])
    heading('Unchanged: noise, sigma', 'Raw', *jpegs, 'H.264', 'H.264, next key frame')
    for kind, sigma in itertools.product(sensor.NOISES, (2, 4, 8)):
        passed = []
        for photo in photos:
            frames = [sensor.noisy(photo, rng, sigma, kind) for _ in range(4)]
            first, _, *later = through_h264(frames)
            passed.append(
                [compare(*through_jpeg(frames[:2], quality)) for quality in QUALITIES]
                + [compare(first, each, is_video=True) for each in later]
            )
        row(f'{kind} {sigma}', *(f'{count}/{len(photos)}' for count in np.sum(passed, axis=0)))


class Trials:
    """Pairs of one camera's frames that pass as unchanged, into which changes are put."""

    def __init__(self, photos, camera, rng):
        self.camera, self.rng = camera, rng
        captured = ((p, self.capture(p), self.capture(p)) for p in photos)
        self.scenes = [scene for scene in captured if compare(*scene[1:])]

    def capture(self, picture):
        return sensor.captured(picture, self.rng, *self.camera)

    def misses(self, change, amount, trial):
        photo, *frames = self.scenes[self.rng.integers(len(self.scenes))]
        top, left = (16 * self.rng.integers((side - PATCH) // 16) for side in photo.shape[:2])
        place = np.s_[top : top + PATCH, left : left + PATCH]
        patches = change(photo[place], *self.rng.integers(16, 32, 2), amount, trial)
        frames = [frame.copy() for frame in frames]
        for frame, patch in zip(frames, patches, strict=True):
            frame[place] = self.capture(patch)
        return compare(*frames)

    def smallest_seen(self, change, amounts, count):
        """The first amount of which no trial is missed."""
        for amount in amounts:
            if not any(self.misses(change, amount, trial) for trial in range(count)):
                return amount
        return f'over {amounts[-1]}'

    def smallest_drift(self, drift, amounts):
        """For the median scene, and the worst: a bare wall may move and look the same."""
        seen = sorted(
            next((n for n in amounts if not compare(first, self.capture(drift(photo, n)))), np.inf)
            for photo, first, _ in self.scenes
        )
        worst = f'over {amounts[-1]}' if seen[-1] == np.inf else seen[-1]
        return f'{statistics.median_high(seen)} (worst {worst})'


def smallest_changes(photos, rng, count):
    heading(f'Smallest that is seen in {count} of {count} trials', *map(name_of, CAMERAS))
    cameras = [Trials(photos, camera, rng) for camera in CAMERAS]
    for name, (change, amounts) in CHANGES.items():
        row(name, *(each.smallest_seen(change, amounts, count) for each in cameras))
    for name, drift, amounts in (
        ('All the light, levels', sensor.brightened, range(1, 9)),
        ('All the picture moved, px', sensor.shifted, (0.25, 0.5, 1, 2, 4, 8)),
    ):
        row(name, *(each.smallest_drift(drift, amounts) for each in cameras))


def missed_digits(photos, rng, count):
    """A black or white digit, dimmed with its scene. A scene that is never reused misses none."""
    heading('Digits missed (scenes reused)', *map(name_of, CAMERAS))
    for name, look in {'As taken': (1, 0), 'Fog': (0.3, 110), 'Dark': (0.15, 0)}.items():

        def change(patch, x, y, contrast, trial, look=look):
            bright = ((patch - float(look[1])) / look[0]).clip(0, 255).astype(np.uint8)
            return [sensor.dimmed(each, *look) for each in digits(bright, x, y, contrast, trial)]

        cells = []
        for camera in CAMERAS:
            trials = Trials([sensor.dimmed(photo, *look) for photo in photos], camera, rng)
            tried = count if trials.scenes else 0
            missed = sum(trials.misses(change, 255, trial) for trial in range(tried))
            cells.append(f'{missed}/{tried} ({len(trials.scenes)}/{len(photos)})')
        row(name, *cells)


def missed_coloured_digits(photos, rng, count):
    cells = []
    for camera in CAMERAS:
        trials = Trials(photos, camera, rng)
        missed = sum(trials.misses(coloured_digits, 0, trial) for trial in range(count))
        cells.append(f'{missed}/{count} ({len(trials.scenes)}/{len(photos)})')
    row('Coloured, as bright as its panel', *cells)


def missed_digits_in_video(photos, rng):
    missed = tried = 0
    for photo in photos:
        x, y, first = rng.integers(1200), rng.integers(700), rng.integers(10)
        views = [sensor.with_digit(photo, (first + n) % 10, x, y) for n in range(10)]
        frames = through_h264([sensor.noisy(view, rng, 4, 'demosaiced') for view in views])
        signatures = [Signature.of(frame, is_video=True) for frame in frames]
        missed += sum(itertools.starmap(is_unchanged, itertools.combinations(signatures, 2)))
        tried += len(PAIRS)
    print(f'\nDigits missed in H.264, demosaiced 4: {missed}/{tried}')


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('photos', nargs='*', type=Path, help="none: scikit-image's")
    parser.add_argument('--only', choices=['cost', 'hits', 'smallest', 'digits'])
    parser.add_argument('--trials', type=int, default=2 * len(PAIRS))
    arguments, rng = parser.parse_args(), np.random.default_rng(0)
    given = [np.asarray(Image.open(path).convert('RGB')) for path in arguments.photos]
    photos = [sensor.resized(each) for each in given or (ASTRONAUT, CAT, COFFEE)]
    if arguments.only in (None, 'cost'):
        cost(ASTRONAUT, rng)
    if arguments.only in (None, 'hits'):
        hits(photos, rng)
    if arguments.only in (None, 'smallest'):
        smallest_changes(photos, rng, arguments.trials)
    if arguments.only in (None, 'digits'):
        missed_digits([*photos, plain(128, 1280, 720)], rng, 2 * arguments.trials)
        missed_coloured_digits(photos, rng, 3 * arguments.trials)
        missed_digits_in_video(photos, rng)


if __name__ == '__main__':
    main()
