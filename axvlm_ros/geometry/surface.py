"""Which of the depths in a rough box belong to the thing, and not to the wall or the floor."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError
from axvlm_ros.geometry.intrinsics import Doubles, Intrinsics
from axvlm_ros.geometry.poses import Vector

Mask: TypeAlias = NDArray[np.bool_]

_GRID = 48  # The most samples along a side of a box.
_THICKNESS = 0.025  # Of a surface, as a share of its depth. Sensors' noise grows with depth too.
_SUBSTANTIAL = 0.1  # The share of the core that the thing must fill.
_SLIVER = 0.03  # A share that may be a thin thing, or only the edge of another.
_HOLLOW = 0.25  # The share of solid holes at which the thing itself may be the holes.
_PLANE_SHARE = 0.12  # Of the surroundings.


class Box(NamedTuple):
    """In fractions of the image's width and height, so that it fits any resolution."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def centre(self) -> Doubles:
        return np.array([self.left + self.right, self.top + self.bottom]) / 2

    def scaled(self, factor: float) -> 'Box':
        half = np.array([self.right - self.left, self.bottom - self.top]) * factor / 2
        return Box(*self.centre - half, *self.centre + half)


def point_on_thing(
    depth: NDArray[np.float32], intrinsics: Intrinsics, roi: Box, core: Box, up: Vector
) -> Vector:
    """A point of the nearest substantial surface in `core`, in the optical frame.

    What lies around `roi` tells the surroundings. `up` is the top of the upright picture.
    """
    points = _sample(depth, intrinsics, core)[1]
    around = _surroundings(depth, intrinsics, roi)
    planes = _planes(around)
    depths = points[..., 2]
    candidates = _without_speckle(depths)
    for plane in planes:
        if _is_support(plane, points, candidates, up):
            candidates &= ~_on(plane, points)
    surface = _nearest_surface(depths, candidates, _SUBSTANTIAL)
    if not surface.any():
        raise BadFrameError(
            f'no surface fills a tenth of it, and {np.isnan(depths).mean():.0%} of it has no '
            'depth. It may be too near, too far or transparent.'
        )
    backdrop = next((p for p in planes if _on(p, points[surface]).mean() > 0.8), None)
    if (holes := _solid_holes(depths)) > _HOLLOW:
        upright = around[~np.any([_on(p, around) for p in planes if _faces(p, up)] or [False], 0)]
        if backdrop is not None or not _stands_out(depths[surface], upright.reshape(-1, 3)[:, 2]):
            raise BadFrameError(
                f'{holes:.0%} of it has no depth, and the rest is like its surroundings. '
                'It may be too near, black or transparent.'
            )
    if backdrop is not None:
        surface = candidates & _on(backdrop, points)
        if _nearest_surface(depths, candidates & (points @ backdrop < 0.9), _SLIVER).any():
            raise BadFrameError(
                'a sliver of it lies before a flat background, and either may be the thing. '
                'Move nearer.'
            )
    return _middle(points, surface)


def _sample(
    depth: NDArray[np.float32], intrinsics: Intrinsics, box: Box
) -> tuple[Doubles, Doubles]:
    """A grid of the box's pixels: their places [rows, columns, 2] and points [rows, columns, 3]."""
    height, width = depth.shape
    rows, columns = _spread(box.top, box.bottom, height), _spread(box.left, box.right, width)
    places = np.stack(np.meshgrid((columns + 0.5) / width, (rows + 0.5) / height), axis=-1)
    return places, intrinsics.rays(places) * depth[np.ix_(rows, columns)][..., None]


def _spread(start: float, stop: float, size: int) -> NDArray[np.int64]:
    first = min(max(round(start * size), 0), size - 1)
    last = min(max(round(stop * size) - 1, first), size - 1)
    return np.linspace(first, last, min(last - first + 1, _GRID - 1)).round().astype(np.int64)


def _surroundings(depth: NDArray[np.float32], intrinsics: Intrinsics, roi: Box) -> Doubles:
    """[count, 3]: the points in a band around the box."""
    places, points = _sample(depth, intrinsics, roi.scaled(1.8))
    outside = ((places < roi[:2]) | (places > roi[2:])).any(axis=-1)
    band: Doubles = points[outside & np.isfinite(points[..., 2])]
    return band


def _planes(points: Doubles) -> list[Doubles]:
    """The large planes, by RANSAC, the most oblique first. Each is n, where n . point = 1."""
    random, planes, rest = np.random.default_rng(0), [], points
    least = max(_PLANE_SHARE * len(points), 12)
    while len(rest) >= least and len(planes) < 3:
        guesses = np.linalg.pinv(rest[random.integers(len(rest), size=(200, 3))]).sum(axis=-1)
        inliers = _on(guesses.T, rest)
        best = inliers[:, inliers.sum(axis=0).argmax()]
        if best.sum() < least:
            break
        planes.append(np.linalg.lstsq(rest[best], np.ones(best.sum()), rcond=None)[0])
        rest = rest[~best]
    return sorted(planes, key=lambda n: abs(n @ points.mean(axis=0)) / np.linalg.norm(n))


def _on(plane: Doubles, points: Doubles) -> Mask:
    on: Mask = np.abs(points @ plane - 1) < _THICKNESS
    return on


def _faces(plane: Doubles, direction: Vector) -> bool:
    return bool(-plane @ direction > 0.5 * np.linalg.norm(plane))


def _is_support(plane: Doubles, points: Doubles, candidates: Mask, up: Vector) -> bool:
    """Whether it is a floor, table or side wall that runs from the thing towards the camera."""
    depths, on = points[..., 2], candidates & _on(plane, points)
    thing = _nearest_surface(depths, candidates & ~on, _SUBSTANTIAL)
    if not (on.any() and thing.any()):
        return False
    touches = np.median(depths[thing]) < np.quantile(depths[on], 0.95) * (1 + _THICKNESS)
    return bool(touches or (_faces(plane, up) and on.mean() < 0.5))


def _without_speckle(depths: Doubles) -> Mask:
    """The pixels whose depth two of their neighbours share."""
    padded = np.pad(depths, 1, constant_values=np.nan)
    neighbours: Any = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    alike = np.abs(neighbours / depths[..., None, None] - 1) < _THICKNESS
    kept: Mask = alike.sum(axis=(2, 3)) >= min(3, depths.size)
    return kept


def _nearest_surface(depths: Doubles, candidates: Mask, share: float) -> Mask:
    """The nearest dense layer of depths that fills `share` of the box, with all before it."""
    ordered = np.sort(depths[candidates])
    starts, stops = (np.searchsorted(ordered, ordered * (1 + s * _THICKNESS)) for s in (-1, 1))
    # A chair is many small layers, which count together. Flying pixels are in no dense one.
    enough = (stops >= share * depths.size) & (stops - starts >= share * depths.size / 2)
    if not enough.any():
        return np.zeros_like(candidates)
    layer = int(enough.argmax())
    for _ in range(2):  # From the layer's near edge to its middle.
        layer = (starts[layer] + stops[layer]) // 2
    surface: Mask = candidates & (np.abs(depths / ordered[layer] - 1) < _THICKNESS)
    return surface


def _solid_holes(depths: Doubles) -> float:
    """The share of the box in patches without depth; scattered drop-outs don't count."""
    import cv2

    holes = np.isnan(depths).astype(np.uint8)
    return float(cv2.morphologyEx(holes, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).mean())


def _stands_out(surface: Doubles, around: Doubles) -> bool:
    return not around.size or bool(
        np.mean(around < np.median(surface) * (1 + 2 * _THICKNESS)) < 0.25
    )


def _middle(points: Doubles, surface: Mask) -> Vector:
    """The surface's own pixel nearest to its centroid, at the median depth of those around it."""
    cells = np.argwhere(surface)
    centre = cells[np.hypot(*(cells - cells.mean(axis=0)).T).argmin()]
    near = points[surface][np.hypot(*(cells - centre).T).argsort()[:9]]
    x, y, z = (near[0] * np.median(near[:, 2]) / near[0, 2]).tolist()
    return x, y, z
