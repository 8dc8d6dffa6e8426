"""Background descriptions of the first camera, every `caption_period`."""

import math
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.listener import Requester
from axvlm_ros.dispatch.query import Query
from axvlm_ros.engine import Answer
from axvlm_ros.errors import VlmError

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime


class Captions(Requester):
    """Asks the default question, one caption at a time. The listener gets the answers."""

    def __init__(self, runtime: 'Runtime') -> None:
        super().__init__('caption')
        self._runtime = runtime
        self._last_asked = -math.inf
        self._is_pending = False

    def reset(self) -> None:
        """Make the next caption due at once."""
        self._last_asked = -math.inf

    def tick(self) -> None:
        runtime, period = self._runtime, self._runtime.settings.caption_period
        if not period or self._is_pending:
            return
        if not runtime.clock.has_reached(self._last_asked + period):
            return
        try:
            runtime.ready_model()
            runtime.camera('').fresh_frame()
        except VlmError:
            return  # The health report says why.
        self._last_asked, self._is_pending = runtime.clock.now, True
        runtime.ask([Query()], self, background=True)

    def on_answer(self, answer: Answer) -> None:
        self._is_pending = False
