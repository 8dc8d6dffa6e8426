"""Between our findings and the messages of `Find`, `Recall` and `Sighting`."""

import math
from array import array
from dataclasses import asdict, astuple
from typing import Any

from axvlm_interfaces import msg
from builtin_interfaces.msg import Time
from geometry_msgs import msg as geometry
from sensor_msgs.msg import CompressedImage, RegionOfInterest

from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.engine import Header, Sighting
from axvlm_ros.errors import Status
from axvlm_ros.geometry.poses import Point, Pose
from axvlm_ros.ros.messages import from_header, to_header, to_roi
from axvlm_ros.ros.text import escape_ros_string

# NaN, not zeros: a client that overlooks the empty frame_id must not drive to the origin.
_NO_POSITION = Point('', math.nan, math.nan, math.nan)
_NO_VIEWPOINT = Pose('', (math.nan, math.nan, math.nan), (0.0, 0.0, 0.0, 1.0))


def fill_response(response: Any, findings: Findings) -> Any:
    response.status = int(findings.status)
    response.error = escape_ros_string(findings.error)
    response.summary = escape_ros_string(findings.summary)
    response.sightings = [to_sighting_message(each) for each in findings.sightings]
    return response


def to_findings(response: Any) -> Findings:
    sightings = tuple(to_sighting(each) for each in response.sightings)
    return Findings(Status(response.status), response.error, response.summary, sightings)


def to_position(sighting: Sighting) -> Any:
    """A PointStamped, at the frame's own stamp."""
    frame_id, *position = astuple(sighting.position or _NO_POSITION)
    return geometry.PointStamped(
        header=_header(sighting, frame_id), point=geometry.Point(**_axes(position))
    )


def _to_viewpoint(sighting: Sighting) -> Any:
    viewpoint = sighting.viewpoint or _NO_VIEWPOINT
    pose = geometry.Pose(
        position=geometry.Point(**_axes(viewpoint.position)),
        orientation=geometry.Quaternion(**_axes(viewpoint.orientation)),
    )
    return geometry.PoseStamped(header=_header(sighting, viewpoint.frame_id), pose=pose)


def to_sighting_message(sighting: Sighting) -> Any:
    sec, nanosec = divmod(round(sighting.seen * 1e9), 10**9)
    message = msg.Sighting(
        header=to_header(sighting.header),
        seen=Time(sec=sec, nanosec=nanosec),
        camera=escape_ros_string(sighting.camera),
        label=escape_ros_string(sighting.label),
        score=float(sighting.score),
        roi=RegionOfInterest(**asdict(sighting.roi)),
        bearing=float(sighting.bearing),
        distance=float(sighting.distance),
        position=to_position(sighting),
        viewpoint=_to_viewpoint(sighting),
    )
    if sighting.thumbnail:
        jpeg = array('B', sighting.thumbnail)
        message.thumbnail = CompressedImage(header=message.header, format='jpeg', data=jpeg)
    return message


def to_sighting(message: Any) -> Sighting:
    position, viewpoint = None, None
    if frame_id := message.position.header.frame_id:
        point = message.position.point
        position = Point(frame_id, point.x, point.y, point.z)
    if frame_id := message.viewpoint.header.frame_id:
        at, turn = message.viewpoint.pose.position, message.viewpoint.pose.orientation
        viewpoint = Pose(frame_id, (at.x, at.y, at.z), (turn.x, turn.y, turn.z, turn.w))
    return Sighting(
        message.label,
        message.score,
        to_roi(message.roi),
        header=from_header(message.header),
        seen=message.seen.sec + message.seen.nanosec / 1e9,
        camera=message.camera,
        bearing=message.bearing,
        distance=message.distance,
        position=position,
        viewpoint=viewpoint,
        thumbnail=bytes(message.thumbnail.data),
    )


def _header(sighting: Sighting, frame_id: str) -> Any:
    return to_header(Header(sighting.header.stamp, escape_ros_string(frame_id)))


def _axes(values: Any) -> dict[str, float]:
    return dict(zip('xyzw', map(float, values), strict=False))
