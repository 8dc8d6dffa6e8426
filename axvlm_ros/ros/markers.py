"""Sightings as markers, for RViz and Foxglove."""

from collections.abc import Sequence
from typing import Any

from geometry_msgs.msg import Pose, Vector3
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from axvlm_ros.engine import Sighting
from axvlm_ros.ros.sightings import to_position
from axvlm_ros.ros.text import escape_ros_string

_SIZE = 0.15  # Metres.


def to_markers(sightings: Sequence[Sighting]) -> Any:
    """It clears the earlier markers, and has a ball and a label for each known position."""
    markers = [Marker(action=Marker.DELETEALL)]
    for number, sighting in enumerate(each for each in sightings if each.position):
        position = to_position(sighting)
        shared = {'header': position.header, 'id': number, 'pose': Pose(position=position.point)}
        markers += [
            Marker(
                ns='shapes',
                type=Marker.SPHERE,
                scale=Vector3(x=_SIZE, y=_SIZE, z=_SIZE),
                color=ColorRGBA(r=1.0, g=0.84, b=0.04, a=0.5),  # The label shows through it.
                **shared,
            ),
            Marker(
                ns='labels',
                type=Marker.TEXT_VIEW_FACING,
                text=escape_ros_string(sighting.label),
                scale=Vector3(z=_SIZE),
                color=ColorRGBA(r=1.0, g=1.0, b=1.0, a=1.0),
                **shared,
            ),
        ]
    return MarkerArray(markers=markers)
