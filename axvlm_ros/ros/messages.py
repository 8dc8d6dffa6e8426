"""Between our values and the messages of axvlm_interfaces."""

from dataclasses import asdict, fields
from typing import Any

from axvlm_interfaces import msg
from builtin_interfaces.msg import Time
from sensor_msgs.msg import RegionOfInterest
from std_msgs.msg import Header as HeaderMessage

from axvlm_ros.dispatch import Query
from axvlm_ros.engine import Answer, Header, Region, Roi, Stamp, Usage
from axvlm_ros.errors import Status
from axvlm_ros.ros.text import escape_ros_string

_TEXTS = ('error', 'camera', 'question', 'text', 'finish_reason', 'choice')


def field_values(message: Any, kind: Any) -> dict[str, Any]:
    """The message's values for the fields of the dataclass `kind`."""
    return {field.name: getattr(message, field.name) for field in fields(kind)}


def to_query(request: Any) -> Query:
    """From a request of `Ask` or a goal of `AskStream`."""
    values = field_values(request, Query)
    values['stamp'] = request.stamp.sec * 10**9 + request.stamp.nanosec
    values['roi'] = to_roi(request.roi)
    return Query(**values)


def to_message(answer: Answer) -> Any:
    return msg.Answer(
        header=to_header(answer.header),
        status=int(answer.status),
        choices=list(answer.choices),
        probabilities=list(answer.probabilities),
        regions=[
            msg.Region(
                label=escape_ros_string(region.label), roi=RegionOfInterest(**asdict(region.roi))
            )
            for region in answer.regions
        ],
        usage=msg.Usage(**asdict(answer.usage)),
        frame_age=answer.frame_age,
        **{name: escape_ros_string(getattr(answer, name)) for name in _TEXTS},
    )


def to_answer(message: Any) -> Answer:
    return Answer(
        header=from_header(message.header),
        status=Status(message.status),
        choices=tuple(message.choices),
        probabilities=tuple(message.probabilities),
        regions=tuple(Region(region.label, to_roi(region.roi)) for region in message.regions),
        usage=Usage(**field_values(message.usage, Usage)),
        frame_age=message.frame_age,
        **{name: getattr(message, name) for name in _TEXTS},
    )


def to_header(header: Header) -> Any:
    return HeaderMessage(stamp=Time(**asdict(header.stamp)), frame_id=header.frame_id)


def from_header(header: Any) -> Header:
    return Header(Stamp(header.stamp.sec, header.stamp.nanosec), header.frame_id)


def to_roi(roi: Any) -> Roi:
    return Roi(roi.x_offset, roi.y_offset, roi.width, roi.height)
