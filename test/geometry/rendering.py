"""A ray caster for rooms of boxes, and a depth sensor's faults. The world has x ahead and z up."""

from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from axvlm_ros.engine import Roi
from test.geometry.messages import BODY_TO_OPTICAL, camera_info

WIDTH, HEIGHT, FOCAL = 320, 240, 260.0
INFO = camera_info(WIDTH, HEIGHT, FOCAL)


class Solid(NamedTuple):
    """A box by its ranges along the world's axes."""

    x: tuple
    y: tuple
    z: tuple

    def distance(self, point):
        low, high = np.transpose(self)
        return np.linalg.norm(point - np.clip(point, low, high))


FLOOR = Solid((-30, 30), (-30, 30), (-1, 0))


def wall(x):
    return Solid((x, x + 1), (-30, 30), (0, 30))


def chair(x):
    """Legs, a seat and a slatted back, which are mostly gaps."""
    legs = [
        Solid((x + a, x + a + 0.04), (y, y + 0.04), (0, 0.45))
        for a in (0, 0.4)
        for y in (-0.22, 0.18)
    ]
    slats = [
        Solid((x + 0.4, x + 0.44), (y, y + 0.03), (0.45, 0.95)) for y in np.arange(-0.22, 0.2, 0.1)
    ]
    return [*legs, *slats, Solid((x, x + 0.44), (-0.22, 0.22), (0.43, 0.47))]


class View:
    """From a camera above the origin, with `pitch` degrees down and `yaw` degrees left."""

    def __init__(self, thing, others, height=0.6, pitch=0.0, yaw=0.0):
        self.thing, self.origin = thing, np.array([0, 0, height])
        turn = Rotation.from_euler('ZY', [yaw, pitch], degrees=True)
        self.rotation = turn * Rotation.from_quat(BODY_TO_OPTICAL)
        u, v = np.meshgrid(np.arange(WIDTH) - (WIDTH - 1) / 2, np.arange(HEIGHT) - (HEIGHT - 1) / 2)
        rays = np.stack([u / FOCAL, v / FOCAL, np.ones_like(u)]).reshape(3, -1)
        self._rays = (self.rotation.as_matrix() @ rays).reshape(3, HEIGHT, WIDTH)
        own, rest = (np.min([self._hits(each) for each in group], 0) for group in (thing, others))
        self.mask, self.behind = own < rest, rest
        self.depth = np.minimum(own, rest)

    def _hits(self, solid):
        with np.errstate(divide='ignore'):
            a, b = (np.transpose(solid) - self.origin)[..., None, None] / self._rays
        enter, leave = np.minimum(a, b).max(axis=0), np.maximum(a, b).min(axis=0)
        return np.where((enter > 0) & (enter <= leave), enter, np.inf)

    def box(self, scale=1.0, right=0.0, down=0.0):
        """The thing's box, scaled, and shifted by shares of its size."""
        rows, columns = np.nonzero(self.mask)
        size = np.array([np.ptp(columns), np.ptp(rows)]) + 1
        centre = [columns.min(), rows.min()] + size * (0.5 + np.array([right, down]))
        start = (centre - size * scale / 2).round().clip(0, (WIDTH, HEIGHT)).astype(int)
        stop = (centre + size * scale / 2).round().clip(0, (WIDTH, HEIGHT)).astype(int)
        return Roi(*start.tolist(), *(stop - start).tolist())

    def share(self, roi):
        """How much of this box shows the thing."""
        return self.mask[roi.y_offset :, roi.x_offset :][: roi.height, : roi.width].mean()

    def miss(self, point):
        """Metres from a point of the optical frame to the thing."""
        world = self.origin + self.rotation.apply(point)
        return min(solid.distance(world) for solid in self.thing)


def sensed(depth, seed=0):
    """With noise of 0.7%, flying pixels along edges, 3% of speckle and 10% of drop-outs."""
    random = np.random.default_rng(seed)
    depth = np.minimum(depth, 1000)
    for axis in (0, 1):
        beside = np.roll(depth, 1, axis)
        edge = np.abs(beside / depth - 1) > 0.1
        depth = np.where(edge, depth + (beside - depth) * random.random(depth.shape), depth)
    depth = depth * random.normal(1, 0.007, depth.shape)
    luck = random.random(depth.shape)
    depth = np.where(luck < 0.03, random.uniform(0.2, 8, depth.shape), depth)
    return np.where(luck > 0.9, np.nan, depth)
