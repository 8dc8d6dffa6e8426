"""Which of the depths in a rough box belong to the thing, and not to the wall or the floor."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError
from axvlm_ros.geometry.intrinsics import Doubles, Intrinsics
from axvlm_ros.geometry.planes import THICKNESS, Mask, Plane, find_planes
from axvlm_ros.geometry.poses import Vector

_GRID = 47  # The most samples along a side of a box.
_SUBSTANTIAL = 0.1  # The share of the core that the thing must fill.
_SLIVER = 0.03  # A share that may be a thin thing, or only the edge of another.
_HOLLOW = 0.25  # The share of solid holes at which the thing itself may be the holes.


class Box(NamedTuple):
    """In fractions of the image's width and height, so that it fits any resolution."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def centre(self) -> Doubles:
        return np.array([(self.left + self.right) / 2, (self.top + self.bottom) / 2])

    def scaled(self, factor: float) -> 'Box':
        half = np.array([self.right - self.left, self.bottom - self.top]) * factor / 2
        return Box(*self.centre - half, *self.centre + half)


def point_on_thing(
    depth: NDArray[np.float32], intrinsics: Intrinsics, roi: Box, core: Box, up: Vector
) -> Vector:
    """A point of the nearest substantial surface in `core`, in the optical frame.

    `up` is the top of the upright picture. Raises where the depths leave the thing in doubt.
    """
    points = _sample(depth, intrinsics, core)[1]
    depths, around = points[..., 2], _Surroundings(depth, intrinsics, roi, up)
    candidates = _without_speckle(depths)
    for plane in around.planes:
        if _is_support(plane, points, candidates, around):
            candidates &= ~plane.holds(points)
    surface = _nearest_surface(depths, candidates, _SUBSTANTIAL)
    if not surface.any():
        raise BadFrameError(
            f'no surface fills a tenth of it, and {np.isnan(depths).mean():.0%} of it has no '
            'depth. It may be too near, too far or transparent.'
        )
    backdrop = around.plane_of(points[surface])
    if (holes := _solid_holes(depths)) > _HOLLOW and (
        backdrop or around.blend_with(depths[surface])
    ):
        raise BadFrameError(
            f'{holes:.0%} of it has no depth, and the rest is like its surroundings. '
            'It may be too near, black or transparent.'
        )
    in_doubt = _intrudes(surface, points, candidates, around)
    if backdrop:  # A flat thing, such as a poster.
        surface = candidates & backdrop.holds(points)
        before = candidates & (points @ backdrop.normal < 0.9)
        in_doubt |= bool(_nearest_surface(depths, before, _SLIVER).any())
    if in_doubt:
        raise BadFrameError(
            'a narrow surface lies before a wide one, and either may be the thing. Move nearer.'
        )
    return _middle(points, surface)


class _Surroundings:
    """What lies in a band around the thing's box."""

    def __init__(
        self, depth: NDArray[np.float32], intrinsics: Intrinsics, roi: Box, up: Vector
    ) -> None:
        places, points = _sample(depth, intrinsics, roi.scaled(1.8))
        outside = ((places < roi[:2]) | (places > roi[2:])).any(axis=-1)
        self._depths = points[outside, 2]
        points = points[outside & np.isfinite(points[..., 2])]
        self.planes = find_planes(points)
        self._level = [plane for plane in self.planes if plane.faces(up)]
        for plane in self._level:
            points = points[~plane.holds(points)]
        self._standing = points[:, 2]  # All but floors and tables.

    def plane_of(self, points: Doubles) -> Plane | None:
        return next((plane for plane in self.planes if plane.holds(points).mean() > 0.8), None)

    def is_level(self, points: Doubles) -> bool:
        return any(plane.holds(points).mean() > 0.8 for plane in self._level)

    def blend_with(self, depths: Doubles) -> bool:
        """Whether these depths fail to stand out. Below any thing, its floor is nearer."""
        depth, speckle = np.median(depths), _SLIVER * len(self._depths)
        return bool(
            np.sum(self._standing < depth * 1.05) > max(len(self._standing) / 4, speckle)
            or np.sum(self._depths < depth * 0.95) > len(self._depths) / 2
        )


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
    return np.linspace(first, last, min(last - first + 1, _GRID)).round().astype(np.int64)


def _is_support(plane: Plane, points: Doubles, candidates: Mask, around: _Surroundings) -> bool:
    """Whether it is a floor, table or side wall that runs from the thing towards the camera."""
    depths, on = points[..., 2], candidates & plane.holds(points)
    thing = _nearest_surface(depths, candidates & ~on, _SUBSTANTIAL)
    if not (on.any() and thing.any()):
        return False
    touches = np.median(depths[thing]) < np.quantile(depths[on], 0.95) * (1 + THICKNESS)
    # A desk may end before the thing. With only the floor beyond, it is the thing's own top.
    is_desk = around.is_level(points[on]) and not around.is_level(points[thing])
    return bool(touches or (is_desk and on.mean() < 0.5))


def _intrudes(surface: Mask, points: Doubles, candidates: Mask, around: _Surroundings) -> bool:
    """Whether it lies along one edge, well before another thing that fills the middle."""
    depths, (rows, columns) = points[..., 2], surface.shape
    middle = np.zeros_like(surface)
    middle[rows // 3 : rows - rows // 3, columns // 3 : columns - columns // 3] = True
    behind = middle & candidates
    off_centre = np.abs((np.argwhere(surface).mean(axis=0) + 0.5) / surface.shape - 0.5).max()
    if off_centre < 1 / 3 or not behind.any():
        return False
    if around.plane_of(points[behind]) and not around.plane_of(points[surface]):
        return False  # The middle is only the wall.
    near, far = np.median(depths[surface]), np.quantile(depths[behind], 0.1)
    # One deep thing, such as a bed, has depths all the way from its near edge to its middle.
    between = np.mean((depths > (2 * near + far) / 3) & (depths < (near + 2 * far) / 3))
    return bool(far > 1.1 * near and between < _SLIVER)


def _without_speckle(depths: Doubles) -> Mask:
    """The pixels whose depth two of their neighbours share."""
    padded = np.pad(depths, 1, constant_values=np.nan)
    neighbours: Any = np.lib.stride_tricks.sliding_window_view(padded, (3, 3))
    alike = np.abs(neighbours / depths[..., None, None] - 1) < THICKNESS
    kept: Mask = alike.sum(axis=(2, 3)) >= min(3, depths.size)
    return kept


def _nearest_surface(depths: Doubles, candidates: Mask, share: float) -> Mask:
    """The nearest dense layer of depths that fills `share` of the box, with all before it."""
    ordered = np.sort(depths[candidates])
    starts, stops = (np.searchsorted(ordered, ordered * (1 + s * THICKNESS)) for s in (-1, 1))
    # A chair is many small layers, which count together. Flying pixels are in no dense one.
    enough = (stops >= share * depths.size) & (stops - starts >= share * depths.size / 2)
    if not enough.any():
        return np.zeros_like(candidates)
    layer = int(enough.argmax())
    for _ in range(2):  # From the layer's near edge to its middle.
        layer = (starts[layer] + stops[layer]) // 2
    surface: Mask = candidates & (np.abs(depths / ordered[layer] - 1) < THICKNESS)
    return surface


def _solid_holes(depths: Doubles) -> float:
    """The share of the box in patches without depth; scattered drop-outs don't count."""
    import cv2

    holes = np.isnan(depths).astype(np.uint8)
    return float(cv2.morphologyEx(holes, cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)).mean())


def _middle(points: Doubles, surface: Mask) -> Vector:
    """The surface's own pixel nearest to its centroid, at the median depth of those around it."""
    cells = np.argwhere(surface)
    centre = cells[np.hypot(*(cells - cells.mean(axis=0)).T).argmin()]
    near = points[surface][np.hypot(*(cells - centre).T).argsort()[:9]]
    x, y, z = (near[0] * np.median(near[:, 2]) / near[0, 2]).tolist()
    return x, y, z
