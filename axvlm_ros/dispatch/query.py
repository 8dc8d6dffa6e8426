"""A question as a client asks it: the fields of `axvlm_interfaces/Ask`, without ROS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.engine import Request, Roi, Turn
from axvlm_ros.engine.request import check_picture_count
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames import Rgb


@dataclass(frozen=True)
class Query:
    """What is empty or zero here is taken from the settings."""

    question: str = ''
    camera: str = ''
    yes_no: bool = False
    choices: Sequence[str] = ()
    json_schema: str = ''
    locate: bool = False
    stamp: int = 0
    """Nanoseconds."""
    roi: Roi = Roi()
    frame_count: int = 0
    images: Sequence[Any] = ()
    conversation: str = ''
    max_tokens: int = 0
    timeout: float = 0.0

    @property
    def is_decision(self) -> bool:
        return bool(self.yes_no or self.choices)

    @property
    def is_free_text(self) -> bool:
        return not (self.is_decision or self.json_schema or self.locate)

    def asked(self, settings: Settings) -> str:
        """The question, or `default_question` if it is blank."""
        return self.question if self.question.strip() else settings.default_question

    def request(
        self, settings: Settings, pictures: Sequence[Rgb] = (), history: Sequence[Turn] = ()
    ) -> Request:
        return Request(
            self.asked(settings),
            pictures,
            yes_no=self.yes_no,
            choices=self.choices,
            json_schema=self.json_schema,
            locate=self.locate,
            history=history,
            max_tokens=self.max_tokens or settings.max_tokens,
            min_confidence=settings.min_confidence,
            sampling=settings.sampling,
            min_score=settings.finder_min_score,
        )

    def check(self, settings: Settings) -> None:
        """Validate all that needs neither a frame nor a model."""
        self.request(settings)
        count = len(self.images) or self.frame_count
        check_picture_count(count)
        if self.locate and (count > 1 or not self.question.strip()):
            raise BadRequestError('locate needs one picture, and a question that names a thing.')
        check_timeout(self.timeout)
        if bool(self.roi.width) != bool(self.roi.height):
            raise BadRequestError(
                f'roi is {self.roi.width}x{self.roi.height}; set both width and height, or neither.'
            )


def check_timeout(timeout: float) -> None:
    if not 0 <= timeout < math.inf:
        raise BadRequestError(f'timeout is {timeout}; give seconds, or 0 for the default.')
