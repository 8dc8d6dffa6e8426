"""A thing that was found: the fields of `axvlm_interfaces/Sighting`, without ROS."""

import math
from dataclasses import dataclass, field

from axvlm_ros.engine.answer import Header, Roi
from axvlm_ros.geometry.poses import Point, Pose


@dataclass(frozen=True)
class Sighting:
    """`Vlm.find` gives the first four fields. The rest need a camera."""

    label: str
    score: float
    """0 to 1."""
    roi: Roi
    core: Roi = Roi()
    """The part of `roi` that is surest to show the thing, and so where its depth is taken."""
    header: Header = field(default_factory=Header)
    seen: float = 0.0
    """Seconds on the node's clock."""
    camera: str = ''
    bearing: float = math.nan
    """Radians from the camera's axis, left positive."""
    distance: float = math.nan
    """Metres from the camera, in a straight line."""
    position: Point | None = None
    viewpoint: Pose | None = None
    """Where the robot's base was."""
    thumbnail: bytes = field(default=b'', repr=False)
    """A JPEG; from recall only."""
