"""The topics that the node publishes."""

import logging
from array import array
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from axvlm_interfaces import msg
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Bool, Float32, String
from visualization_msgs.msg import MarkerArray

from axvlm_ros import frames
from axvlm_ros.dispatch import Scene
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.health import Health
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.dispatch.watch import Reading
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.engine import Answer, Header
from axvlm_ros.errors import VlmError
from axvlm_ros.ros.annotation import annotate, annotate_sightings
from axvlm_ros.ros.diagnostics import to_diagnostics
from axvlm_ros.ros.evidence import EvidencePublisher
from axvlm_ros.ros.markers import to_markers
from axvlm_ros.ros.messages import to_header, to_message
from axvlm_ros.ros.qos import LATCHED, publisher
from axvlm_ros.ros.text import escape_ros_string

logger = logging.getLogger(__name__)


class Publishers(Listener):
    def __init__(
        self, node: Node, worker: Worker, evidence_worker: Worker, watches: Sequence[str]
    ) -> None:
        self._node = node
        self._worker = worker
        self._ready = publisher(node, Bool, '~/ready', LATCHED)
        self._diagnostics = publisher(node, DiagnosticArray, '/diagnostics', 10)
        self._answer = publisher(node, msg.Answer, '~/answer', 100)
        self._description = publisher(node, String, '~/description', 10)
        self._sentence = publisher(node, String, '~/sentence', 100)
        self._annotated = publisher(node, CompressedImage, '~/annotated/compressed', 1)
        self._markers = publisher(node, MarkerArray, '~/markers', LATCHED)
        self._evidence = EvidencePublisher(node, evidence_worker)
        self._watches: dict[str, tuple[Any, Any]] = {}
        self.on_watches(watches)

    @property
    def wants_health(self) -> bool:
        return bool(self._diagnostics.get_subscription_count())

    def on_answer(self, answer: Answer, scene: Scene | None) -> None:
        self._answer.publish(to_message(answer))
        self._annotate(scene, lambda frame: annotate(frame, answer))

    def on_findings(self, findings: Findings, things: Sequence[str], scene: Scene) -> None:
        sightings, summary = findings.sightings, findings.summary
        self._markers.publish(to_markers(sightings))
        self._annotate(scene, lambda frame: annotate_sightings(frame, sightings, summary, things))

    def on_evidence(self, evidence: Evidence) -> None:
        self._evidence.publish(evidence)

    def on_description(self, text: str) -> None:
        self._description.publish(String(data=escape_ros_string(text)))

    def on_sentence(self, text: str) -> None:
        self._sentence.publish(String(data=escape_ros_string(text)))

    def on_reading(self, watch: str, reading: Reading) -> None:
        states, probabilities = self._watches[watch]
        if reading.state is not None:
            states.publish(Bool(data=reading.state))
        probabilities.publish(Float32(data=reading.probability))

    def on_watches(self, names: Sequence[str]) -> None:
        for name in self._watches.keys() - names:
            for each in self._watches.pop(name):
                self._node.destroy_publisher(each)
        for name in names - self._watches.keys():
            self._watches[name] = (
                publisher(self._node, Bool, f'~/watch/{name}', LATCHED),
                publisher(self._node, Float32, f'~/watch/{name}/probability', LATCHED),
            )

    def on_ready(self, ready: bool) -> None:
        self._ready.publish(Bool(data=ready))

    def on_health(self, report: Mapping[str, Health]) -> None:
        if self.wants_health:
            self._diagnostics.publish(to_diagnostics(self._node, report))

    def _annotate(self, scene: Scene | None, draw: Callable[[frames.Rgb], bytes]) -> None:
        if scene and self._annotated.get_subscription_count():
            self._worker.run(
                lambda: draw(frames.decode(scene.messages[-1])),
                partial(self._publish_annotated, scene.header),
            )

    def _publish_annotated(self, header: Header, jpeg: bytes | VlmError) -> None:
        if isinstance(jpeg, VlmError):
            logger.warning('The frame was not annotated. %s', jpeg)
            return
        self._annotated.publish(
            CompressedImage(header=to_header(header), format='jpeg', data=array('B', jpeg))
        )
