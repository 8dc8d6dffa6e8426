"""The topic `~/evidence`: its message, and the node's publisher of it."""

import logging
from array import array
from dataclasses import asdict, replace
from functools import partial
from time import monotonic
from typing import Any
from weakref import ref

from axvlm_interfaces import msg
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, RegionOfInterest

from axvlm_ros.dispatch import Scene
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.errors import VlmError
from axvlm_ros.frames.lossless import PictureFile, lossless_file
from axvlm_ros.ros.messages import to_answer, to_header, to_message, to_roi
from axvlm_ros.ros.qos import publisher
from axvlm_ros.ros.sightings import to_sighting, to_sighting_message
from axvlm_ros.ros.text import escape_ros_string

logger = logging.getLogger(__name__)

DEPTH = 32
"""Messages that may wait, to be encoded and in DDS: all watches of a camera answer at once."""
SEQUENCE_LIMIT = 2**32

_PLAIN_FIELDS = (
    'route', 'unsure', 'frame_count', 'earlier_turns', 'yes_no', 'locate', 'max_tokens', 'watch',
    'watch_changed', 'on_above', 'off_below', 'age',
)  # fmt: skip
_MAX_TOKENS = 2**32 - 1  # The parameter is wider than the field.


class EvidencePublisher:
    """Frames are encoded on a worker of their own, so that no answer waits for that."""

    def __init__(self, node: Node, worker: Worker) -> None:
        self._publisher = publisher(node, msg.Evidence, '~/evidence', DEPTH)
        self._worker = worker
        self._sequence = self._waiting = 0
        self._last_encoded: tuple[ref[Scene], PictureFile] | None = None  # The worker's own.

    def publish(self, evidence: Evidence) -> None:
        self._sequence = (self._sequence + 1) % SEQUENCE_LIMIT
        if self._publisher.get_subscription_count() and self._waiting < DEPTH:
            self._waiting += 1
            encode = partial(self._encode, evidence, self._sequence)
            self._worker.run(encode, partial(self._on_encoded, monotonic()))

    def _encode(self, evidence: Evidence, sequence: int) -> Any:
        scene = evidence.scene
        return _to_message(evidence, sequence, self._file_of(scene) if scene else None)

    def _file_of(self, scene: Scene) -> PictureFile:
        """Watches that ran together share their scene, and so one file."""
        if not self._last_encoded or self._last_encoded[0]() is not scene:
            self._last_encoded = ref(scene), lossless_file(scene.messages[-1])
        return self._last_encoded[1]

    def _on_encoded(self, queued_at: float, message: Any) -> None:
        self._waiting -= 1
        if isinstance(message, VlmError):
            logger.warning('An answer is missing from ~/evidence. %s', message)
        else:
            message.age += monotonic() - queued_at
            self._publisher.publish(message)


def to_evidence(message: Any) -> Evidence:
    answer, roi = to_answer(message.answer), to_roi(message.roi)
    scene = Scene([message.frame], answer.camera, message.rotate, roi, answer.frame_age)
    return Evidence(
        answer,
        scene=scene if message.frame.data else None,
        json_schema=message.json_schema,
        things=tuple(message.things),
        sightings=tuple(map(to_sighting, message.sightings)),
        min_score=round(message.min_score, 6),  # As it was typed, before it became a float32.
        **{name: getattr(message, name) for name in _PLAIN_FIELDS},
    )


def _to_message(evidence: Evidence, sequence: int, file: PictureFile | None) -> Any:
    evidence = replace(evidence, max_tokens=min(evidence.max_tokens, _MAX_TOKENS))
    message = msg.Evidence(
        sequence=sequence,
        answer=to_message(evidence.answer),
        json_schema=escape_ros_string(evidence.json_schema),
        things=[escape_ros_string(thing) for thing in evidence.things],
        sightings=[to_sighting_message(each) for each in evidence.sightings],
        min_score=float(evidence.min_score),
        **{name: getattr(evidence, name) for name in _PLAIN_FIELDS},
    )
    if (scene := evidence.scene) and file:
        message.frame = CompressedImage(
            header=to_header(scene.header), format=file.format, data=array('B', file.data)
        )
        message.rotate, message.roi = scene.rotate, RegionOfInterest(**asdict(scene.roi))
    return message
