"""Points and poses in a named coordinate frame, in metres."""

from dataclasses import dataclass

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
"""x, y, z, w."""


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
