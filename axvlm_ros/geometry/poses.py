"""Points and poses in a named coordinate frame, in metres."""

import math
from dataclasses import dataclass

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""x, y, z, w."""

ORIGIN: Vector = (0.0, 0.0, 0.0)
NO_ROTATION: Quaternion = (0.0, 0.0, 0.0, 1.0)


@dataclass(frozen=True)
class Point:
    frame_id: str
    x: float
    y: float
    z: float


@dataclass(frozen=True)
class Pose:
    """Where a child frame lies in `frame_id`."""

    frame_id: str
    position: Vector
    orientation: Quaternion

    def apply(self, point: Vector) -> Vector:
        """A point of the child frame, in `frame_id`."""
        x, y, z, _ = _multiply(
            _multiply(self.orientation, (*point, 0.0)), _conjugate(self.orientation)
        )
        return x + self.position[0], y + self.position[1], z + self.position[2]

    def compose(self, inner: 'Pose') -> 'Pose':
        """A pose in the child frame, in `frame_id`."""
        orientation = _multiply(self.orientation, inner.orientation)
        return Pose(self.frame_id, self.apply(inner.position), orientation)

    def inverse(self, child: str) -> 'Pose':
        """Where `frame_id` lies in the child frame, which has this name."""
        rotation = Pose(child, ORIGIN, _conjugate(self.orientation))
        x, y, z = rotation.apply(self.position)
        return Pose(child, (-x, -y, -z), rotation.orientation)

    def towards(self, end: 'Pose', fraction: float) -> 'Pose':
        """Interpolated: the position linearly, the orientation by slerp."""
        x, y, z = (a + (b - a) * fraction for a, b in zip(self.position, end.position, strict=True))
        return Pose(self.frame_id, (x, y, z), _slerp(self.orientation, end.orientation, fraction))


def angle_between(a: Quaternion, b: Quaternion) -> float:
    """Radians of the shortest turn from one orientation to the other."""
    *axis, w = _multiply(_conjugate(a), b)
    return 2 * math.atan2(math.hypot(*axis), abs(w))


def _slerp(start: Quaternion, end: Quaternion, fraction: float) -> Quaternion:
    x, y, z, w = _multiply(_conjugate(start), end)
    if not (sine := math.hypot(x, y, z)):
        return start
    half_angle = fraction * math.copysign(angle_between(start, end), w) / 2
    scale = math.sin(half_angle) / sine
    return _multiply(start, (x * scale, y * scale, z * scale, math.cos(half_angle)))


def _conjugate(q: Quaternion) -> Quaternion:
    return -q[0], -q[1], -q[2], q[3]


def _multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    (ax, ay, az, aw), (bx, by, bz, bw) = a, b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )
