"""One watch: a standing yes/no question, with a period and hysteresis."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.settings import WatchSettings
from axvlm_ros.engine import Answer
from axvlm_ros.frames import Rgb

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

# A scene has changed when the mean of any cell of this grid has, by more than this many levels
# of 255. A cell averages sensor noise away, yet one small new object is enough.
_GRID = (32, 24)
_MAX_CHANGE = 8


@dataclass(frozen=True)
class Reading:
    """What a watch publishes."""

    state: bool | None
    """None when the watch cannot see."""
    probability: float = math.nan
    """Of yes. NaN when the watch cannot see, and from a server that gives no probabilities."""
    problem: str = ''
    """Why the probability is NaN."""


@dataclass(frozen=True)
class CachedResult:
    """The model's last answer to a watch, which is repeated while the scene stays the same."""

    answer: Answer
    time: float
    thumbnail: Rgb

    def is_same_scene(self, thumbnail: Rgb) -> bool:
        return int(np.abs(thumbnail.astype(np.int16) - self.thumbnail).max()) <= _MAX_CHANGE


def make_thumbnail(picture: Rgb) -> Rgb:
    return np.asarray(Image.fromarray(picture).resize(_GRID, Image.Resampling.BOX))


class Watch:
    def __init__(self, name: str, runtime: 'Runtime') -> None:
        self.name = name
        self.state = False
        """Kept while the watch cannot see, so that hysteresis goes on after a drop-out."""
        self.reading = Reading(None, problem='It has not run yet.')
        self.cached: CachedResult | None = None
        self._runtime = runtime
        self._last_run = -math.inf  # Robot time; the other two are steady time.
        self._due_since: float | None = None
        self._last_unknown = -math.inf

    @property
    def settings(self) -> WatchSettings:
        return self._runtime.settings.watch[self.name]

    @property
    def camera(self) -> Camera:
        return self._runtime.camera(self.settings.camera)

    @property
    def is_due(self) -> bool:
        return self._runtime.clock.has_reached(self._last_run + self.settings.period)

    @property
    def seconds_late(self) -> float:
        return 0.0 if self._due_since is None else self._runtime.clock.steady() - self._due_since

    def mark_waiting(self) -> None:
        """Note that the watch is due, and waits for its turn with the model."""
        if self._due_since is None:
            self._due_since = self._runtime.clock.steady()

    def mark_run(self, time: float) -> None:
        """Make the next run due one period after `time`."""
        self._last_run, self._due_since = time, None

    def publish_result(self, result: CachedResult) -> None:
        answer = result.answer
        if not answer.ok:
            self.publish_unknown(answer.error)
            return
        if answer.probabilities:
            threshold = self.settings.off_below if self.state else self.settings.on_above
            self.state = answer.probabilities[0] > threshold
            self.reading = Reading(self.state, answer.probabilities[0])
        else:
            self.state = answer.choice == 'yes' if answer.choice else self.state
            problem = 'The server gives no probabilities, so there is no hysteresis.'
            self.reading = Reading(self.state, problem=problem)
        self.cached = result
        self._runtime.listener.on_reading(self.name, self.reading)

    def publish_unknown(self, problem: str) -> None:
        """Say that the watch cannot see: at once, and then once a period."""
        is_news, now = self.reading.state is not None, self._runtime.clock.steady()
        self.reading, self.cached = Reading(None, problem=problem), None
        if is_news or now >= self._last_unknown + self.settings.period:
            self._last_unknown = now
            self._runtime.listener.on_reading(self.name, self.reading)
