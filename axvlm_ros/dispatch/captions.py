"""Background descriptions of the first camera, every `caption_period`."""

import math
from typing import Any

from axvlm_ros.dispatch.desk import Desk
from axvlm_ros.dispatch.dispatcher import Job
from axvlm_ros.dispatch.query import Query
from axvlm_ros.errors import VlmError


class Captions:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._asked = -math.inf
        self._job: Job[Any] | None = None

    def reset(self) -> None:
        """Time has jumped: the next caption is due at once."""
        self._asked = -math.inf

    def tick(self) -> None:
        desk, period = self._desk, self._desk.settings.caption_period
        now = desk.now()
        if not period or now < self._asked + period or (self._job and not self._job.finished):
            return
        try:
            desk.ready()
            desk.camera('').fresh()
        except VlmError:
            return  # The diagnostics say why.
        self._asked = now
        self._job = desk.ask(Query(), background=True)
