"""Foxglove's camera messages as its SDK records them: in JSON or protobuf, with no ROS."""

import base64
import json
import re
from types import SimpleNamespace
from typing import Any

from google.protobuf.empty_pb2 import Empty
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

# Each schema's fields, in the order of their protobuf numbers.
_FIELDS = {
    'CompressedImage': ('timestamp', 'data', 'format', 'frame_id'),
    'CompressedVideo': ('timestamp', 'frame_id', 'data', 'format'),
    'RawImage': ('timestamp', 'width', 'height', 'encoding', 'step', 'data', 'frame_id'),
}
_NUMBERS = ('width', 'height', 'step')


def schema_of(message_type: str) -> str:
    """'RawImage' for foxglove.RawImage, and so on; empty for any other type."""
    found = re.fullmatch(r'foxglove(?:\.|::|_msgs/msg/)(\w+)', message_type)
    return found[1] if found and found[1] in _FIELDS else ''


def deserialize(data: bytes, schema: str, serialization: str) -> Any:
    """With the fields of its twin in foxglove_msgs. Damage is a ValueError."""
    names = _FIELDS[schema]
    try:
        values = _from_json(data) if serialization == 'json' else _from_protobuf(data, names)
        sec, nanosec = (int(values['timestamp'].get(key, 0)) for key in ('sec', 'nsec'))
        fields: dict[str, Any] = {
            name: int(values.get(name, 0)) if name in _NUMBERS else str(values.get(name, ''))
            for name in names
            if name not in ('timestamp', 'data')
        }
    except (DecodeError, KeyError, TypeError, AttributeError, OverflowError, RecursionError) as why:
        raise ValueError(f'it is no foxglove.{schema}') from why
    stamp = SimpleNamespace(sec=sec, nanosec=nanosec)
    return SimpleNamespace(timestamp=stamp, data=values['data'], **fields)


def _from_json(data: bytes) -> dict[str, Any]:
    values = json.loads(data)
    return {'timestamp': {}, **values, 'data': base64.b64decode(values['data'], validate=True)}


def _from_protobuf(data: bytes, names: tuple[str, ...]) -> dict[str, Any]:
    values = _named_fields(data, names)
    texts = {
        key: values[key].decode() for key in values.keys() & {'format', 'encoding', 'frame_id'}
    }
    stamp = _named_fields(values.get('timestamp', b''), ('sec', 'nsec'))
    return values | texts | {'timestamp': stamp, 'data': memoryview(values.get('data', b''))}


def _named_fields(data: bytes, names: tuple[str, ...]) -> dict[str, Any]:
    by_number = {each.field_number: each.data for each in UnknownFieldSet(Empty.FromString(data))}
    return {name: by_number[n] for n, name in enumerate(names, start=1) if n in by_number}
