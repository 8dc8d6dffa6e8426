"""The result of a request: the fields of `axvlm_interfaces/Answer`, without ROS."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from axvlm_ros.engine.request import Request
from axvlm_ros.errors import Status, VlmError


@dataclass(frozen=True)
class Stamp:
    sec: int = 0
    nanosec: int = 0


@dataclass(frozen=True)
class Header:
    stamp: Stamp = Stamp()
    frame_id: str = ''


@dataclass(frozen=True)
class Roi:
    """A region of interest, in pixels; with no size, the whole frame."""

    x_offset: int = 0
    y_offset: int = 0
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class Region:
    """A labelled bounding box."""

    label: str
    roi: Roi


@dataclass
class Usage:
    """Token counts, and times in seconds. Questions decided in one batch share its times.

    The prefill may check drafted tokens too, so `decode_time` can be a small part of their cost.
    """

    prompt_tokens: int = 0
    reused_tokens: int = 0
    generated_tokens: int = 0
    queue_time: float = 0.0
    encode_time: float = 0.0
    prefill_time: float = 0.0
    decode_time: float = 0.0


@dataclass(frozen=True)
class Answer:
    header: Header = field(default_factory=Header)
    status: Status = Status.OK
    error: str = ''
    camera: str = ''
    question: str = ''
    text: str = ''
    finish_reason: str = ''
    """'stop', 'length' (max_tokens) or 'context' (the context window is full)."""
    choice: str = ''
    """Empty when no choice reaches min_confidence."""
    choices: tuple[str, ...] = ()
    probabilities: tuple[float, ...] = ()
    """In the order of `choices`; empty from a server that gives none."""
    regions: tuple[Region, ...] = ()
    frame_age: float = 0.0
    usage: Usage = field(default_factory=Usage)

    @classmethod
    def decided(cls, request: Request, probabilities: Sequence[float], usage: Usage) -> 'Answer':
        """The answer to a decision; its text is the likeliest choice, at any confidence."""
        confidence = max(probabilities)
        likeliest = request.options[probabilities.index(confidence)]
        return cls(
            question=request.question,
            text=likeliest,
            finish_reason='stop',
            choice=likeliest if confidence >= request.min_confidence else '',
            choices=request.options,
            probabilities=tuple(probabilities),
            usage=usage,
        )

    @classmethod
    def failed(cls, error: VlmError, question: str = '', camera: str = '') -> 'Answer':
        return cls(status=error.status, error=str(error), question=question, camera=camera)

    @property
    def ok(self) -> bool:
        return self.status is Status.OK

    def to_json(self) -> dict[str, Any]:
        """The fields under their own names, with `status` as its name in lower case."""
        return asdict(self) | {'status': self.status.name.lower()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> 'Answer':
        """The inverse of `to_json`; other keys are ignored."""
        header = fields['header']
        plain = ('error', 'camera', 'question', 'text', 'finish_reason', 'choice', 'frame_age')
        return cls(
            header=Header(Stamp(**header['stamp']), header['frame_id']),
            status=Status[fields['status'].upper()],
            choices=tuple(fields['choices']),
            probabilities=tuple(fields['probabilities']),
            regions=tuple(Region(r['label'], Roi(**r['roi'])) for r in fields['regions']),
            usage=Usage(**fields['usage']),
            **{name: fields[name] for name in plain},
        )
