"""A finder with no model: it finds patches of the colour that a thing's name holds."""

import io

import cv2
import numpy as np

from axvlm_ros.engine import Roi, Sighting
from axvlm_ros.engine.finder import Finder

COLOURS = ('red', 'green', 'blue')


class ColourFinder(Finder):
    """A larger patch scores higher. `encoded` counts the passes over pictures."""

    def __init__(self, space='colours'):
        self.space = space
        self.encoded = 0
        self.error = None
        self.closed = False

    def find(self, picture, things, min_score, cancel):
        return self.match(self.encode(picture, cancel), things, min_score, cancel)

    def encode(self, picture, cancel):
        file = io.BytesIO()
        np.savez_compressed(file, masks=self._masks(picture, cancel))
        return file.getvalue()

    def match(self, encoding, things, min_score, cancel):
        masks = np.load(io.BytesIO(encoding))['masks']
        sightings = []
        for thing in things:
            for mask in masks[[colour in thing for colour in COLOURS]]:
                stats = cv2.connectedComponentsWithStats(mask.astype(np.uint8))[2]
                for *box, area in stats[1:].tolist():
                    score = 0.8 + 0.2 * area / mask.size
                    if area >= 16 and score >= min_score:
                        sightings.append(Sighting(thing, score, Roi(*box), Roi(*box)))
        return sorted(sightings, key=lambda sighting: -sighting.score)

    def embed_picture(self, picture, cancel):
        """How much there is of each colour and of none, and then a thumbnail."""
        shares = self._masks(picture, cancel).mean(axis=(1, 2))
        thumbnail = cv2.resize(picture, (4, 3), interpolation=cv2.INTER_AREA).ravel() / 255 - 0.5
        return _unit([*np.sqrt(shares), 0.1, *thumbnail / 4])

    def embed_text(self, thing, cancel):
        named = [colour in thing for colour in COLOURS]
        return _unit([*named, not any(named), *[0] * 36])

    def vector_space(self, cancel):
        return self.space

    encoding_space = vector_space

    def status(self):
        if self.error:
            raise self.error
        return 'Ready.' if self.encoded else ''

    def close(self):
        self.closed = True

    def _masks(self, picture, cancel):
        cancel.check()
        if self.error:
            raise self.error
        self.encoded += 1
        channels = picture.transpose(2, 0, 1)
        return (channels > 150) & ((channels < 90).sum(axis=0) == 2)


def _unit(values):
    return np.array(values / np.linalg.norm(values), np.float32)
