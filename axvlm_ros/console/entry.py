"""One answer, find or recall, as the page shows it."""

from base64 import b64encode
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any
from uuid import uuid4

from axvlm_ros.console.page import Message
from axvlm_ros.console.pictures import Box, Geometry
from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.engine import Answer, Roi, Sighting
from axvlm_ros.replay.cases.checks import why_unsavable
from axvlm_ros.replay.search.wording import whereabouts


@dataclass
class Entry:
    kind: str
    """text, yes_no, choices, json, locate, find or recall."""
    answer: Answer
    """While it is `pending`: the question, and the text so far."""
    route: str = 'console'
    pending: bool = False
    cancel: Callable[[], object] | None = None
    roi: Box | None = None
    things: Sequence[str] = ()
    sightings: Sequence[Message] = ()
    evidence: Evidence | None = None
    settings: Settings | None = None
    """The node's, when the evidence came."""
    id: str = field(default_factory=lambda: uuid4().hex)
    time: float = field(default_factory=monotonic)
    """When it was asked; for another client's, when its frame was new."""
    seconds: float | None = None

    @classmethod
    def of(cls, evidence: Evidence) -> 'Entry':
        """For what another client, or the node itself, has asked."""
        entry = cls(_kind_of(evidence), evidence.answer, evidence.route, things=evidence.things)
        usage = evidence.answer.usage
        entry.seconds = usage.encode_time + usage.prefill_time + usage.decode_time or None
        entry.time -= evidence.age
        entry.attach(evidence)
        return entry

    @property
    def watch(self) -> str:
        return self.evidence.watch if self.evidence else ''

    @property
    def size(self) -> int:
        """The bytes of its frame."""
        scene = self.evidence and self.evidence.scene
        return len(scene.messages[-1].data) if scene else 0

    @property
    def unsavable(self) -> str:
        if self.evidence:
            return why_unsavable(self.evidence)
        if self.kind == 'recall':
            return 'A recall is about the past, which a test cannot bring back.'
        if not self.answer.ok:
            return 'There is no answer to save.'
        return 'The node has not sent its frame. If this lasts, ask again, or upgrade the node.'

    def attach(self, evidence: Evidence) -> None:
        """With the frame, its boxes can be placed."""
        self.evidence = evidence
        if scene := evidence.scene:
            geometry = Geometry.of(scene)
            self.roi = geometry.to_box(scene.roi)
            self.sightings = [
                *(sighting_message(each, geometry) for each in evidence.sightings),
                *(_box_message(each.label, each.roi, geometry) for each in evidence.answer.regions),
            ]

    def to_message(self) -> Message:
        answer, evidence = self.answer, self.evidence
        if evidence and evidence.has_thresholds:
            answer = replace(answer, text=evidence.decision, choice=evidence.decision)
        is_undecided = answer.ok and bool(answer.choices) and not answer.choice
        shared = ('error', 'camera', 'question', 'text', 'choice', 'choices', 'probabilities')
        own = ('id', 'time', 'kind', 'route', 'watch', 'pending', 'roi', 'things', 'sightings')
        return {
            'type': 'entry',
            **{name: getattr(answer, name) for name in (*shared, 'finish_reason')},
            **{name: getattr(self, name) for name in (*own, 'seconds', 'unsavable')},
            'can_cancel': self.pending and self.cancel is not None,
            'ok': answer.ok and not self.pending,
            'status': '' if self.pending else answer.status.name,
            'unsure': evidence.unsure if evidence else is_undecided,
            'frame': f'frames/{self.id}' if self.size else None,
        }


def sighting_message(sighting: Sighting, geometry: Geometry | None, when: str = '') -> Message:
    jpeg = b64encode(sighting.thumbnail).decode()
    return _box_message(sighting.label, sighting.roi, geometry) | {
        'score': sighting.score,
        'words': ', '.join(filter(None, [when, *whereabouts(sighting)[1:]])),
        'thumbnail': f'data:image/jpeg;base64,{jpeg}' if jpeg else None,
    }


def _box_message(label: str, roi: Roi, geometry: Geometry | None) -> dict[str, Any]:
    box = geometry.to_box(roi) if geometry else None
    return {'label': label, 'box': box, 'score': None, 'words': '', 'thumbnail': None}


def _kind_of(evidence: Evidence) -> str:
    kinds = {
        'find': evidence.route == 'find',
        'locate': evidence.locate,
        'json': evidence.json_schema,
        'yes_no': evidence.yes_no,
        'choices': evidence.answer.choices,
    }
    return next((kind for kind, applies in kinds.items() if applies), 'text')
