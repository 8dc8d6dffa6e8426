"""Pictures for `ColourFinder`, and a short way to save them."""

import math

import numpy as np

from axvlm_ros.engine import Cancel
from axvlm_ros.geometry.poses import Pose
from axvlm_ros.recall.snapshot import Snapshot
from test.finder.fakes import ColourFinder

RED, GREEN, BLUE = (230, 20, 20), (20, 230, 20), (20, 20, 230)


def room(number, colour=None, box=(40, 32, 32, 32), size=(160, 120)):
    """Grey tiles, unlike those of any other number, and a box (x, y, width, height) of a colour."""
    tiles = np.random.default_rng(number).choice([30, 230], (3, 4, 1)).astype(np.uint8)
    picture = tiles.repeat(size[1] // 3, 0).repeat(size[0] // 4, 1).repeat(3, 2)
    if colour:
        x, y, width, height = box
        picture[y : y + height, x : x + width] = colour
    return picture


def pose(x=0.0, y=0.0, degrees=0.0, frame='map'):
    half = math.radians(degrees) / 2
    return Pose(frame, (x, y, 0.0), (0.0, 0.0, math.sin(half), math.cos(half)))


def save(store, picture, max_bytes=math.inf, **fields):
    vector = ColourFinder().embed_picture(picture, Cancel())
    return store.add(Snapshot.of(picture, **fields), vector, max_bytes)


def noise(number, side=64):
    """It hardly compresses, and no two JPEGs of it have much in common."""
    return np.random.default_rng(number).integers(0, 256, (side, side, 3), np.uint8)


def times(store):
    return sorted(store.index.entries['seen'].tolist())
