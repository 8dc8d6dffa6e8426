"""The large planes among a depth image's points: floors, tables and walls."""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.geometry.intrinsics import Doubles
from axvlm_ros.geometry.poses import Vector

Mask: TypeAlias = NDArray[np.bool_]

THICKNESS = 0.025
"""To either side of a surface, as a share of its depth, since sensors' noise grows with depth."""

_LEAST_SHARE = 0.08
_GUESSES = 200


class Plane(NamedTuple):
    normal: Doubles
    """Away from the camera, and scaled so that normal . point = 1."""

    def holds(self, points: Doubles) -> Mask:
        near: Mask = np.abs(points @ self.normal - 1) < THICKNESS
        return near

    def faces(self, direction: Vector) -> bool:
        """Within 60 degrees: a floor faces up, also for a camera that looks down a little."""
        return self.cosine(direction) > 0.5

    def cosine(self, direction: Vector | Doubles) -> float:
        """Between a direction and the side of the plane that the camera sees."""
        lengths = np.linalg.norm(self.normal) * np.linalg.norm(direction)
        return float(-self.normal @ np.array(direction) / lengths)


def find_planes(points: Doubles) -> list[Plane]:
    """Up to three among [count, 3] points, by a seeded RANSAC; the most oblique first."""
    random, rest = np.random.default_rng(0), points
    planes: list[Plane] = []
    least = max(_LEAST_SHARE * len(points), 12)
    while len(rest) >= least and len(planes) < 3:
        triples = rest[random.integers(len(rest), size=(_GUESSES, 3))]
        inliers = Plane(np.linalg.pinv(triples).sum(axis=-1).T).holds(rest)
        best = inliers[:, inliers.sum(axis=0).argmax()]
        if best.sum() < least:
            break
        normal = np.linalg.lstsq(rest[best], np.ones(best.sum()), rcond=None)[0]
        planes.append(Plane(normal.astype(np.float64)))
        rest = rest[~best]
    return sorted(planes, key=lambda plane: abs(plane.cosine(points.mean(axis=0))))
