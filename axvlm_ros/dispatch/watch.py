"""One watch: a standing yes/no question, with a period and hysteresis."""

import math
from collections import deque
from dataclasses import dataclass
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.settings import WatchSettings
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError
from axvlm_ros.frames.change import Signature

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

NO_PROBABILITIES = 'The server gives no probabilities, so there is no hysteresis.'

_MISSED_READINGS = 3  # After so many, the last reading is no longer trusted.
_MIN_LIFETIME = 2.0  # Seconds, so that a short period does not flicker on a busy CPU.
_MAX_RUN_TIME = 5.0  # Seconds. A model that is slower still earns its readings no longer life.
_RETRY_PERIOD = 1.0  # The most seconds between tries on a camera whose frames are bad.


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
    """Robot time at which the model was asked."""
    signature: Signature
    """Of the picture that the model was given."""
    picture_time: float
    """Robot time at which that picture was the newest: before `time`, if it was reused."""


class Watch:
    """It lasts as long as its `subject` stays the same; then a new one takes its name."""

    def __init__(self, name: str, runtime: 'Runtime') -> None:
        self.name = name
        self.state = False
        """Kept while the watch cannot see, so that hysteresis goes on after a drop-out."""
        self.reading = Reading(None, problem='It has not run yet.')
        self.cached: CachedResult | None = None
        self.was_interrupted = False
        self._runtime = runtime
        self._first_subject = self._subject()
        # Robot time.
        self._last_run = self._reading_time = -math.inf
        self._run_times: deque[float] = deque(maxlen=2)
        self._has_bad_frames = False
        # Steady time.
        self._due_since: float | None = None
        self._last_unknown = -math.inf

    @property
    def settings(self) -> WatchSettings:
        return self._runtime.settings.watch[self.name]

    @property
    def camera(self) -> Camera:
        return self._runtime.camera(self.settings.camera)

    @property
    def has_new_subject(self) -> bool:
        return self._subject() != self._first_subject

    # When it runs.

    @property
    def is_due(self) -> bool:
        period = min(self.settings.period, _RETRY_PERIOD if self._has_bad_frames else math.inf)
        return self._runtime.clock.has_reached(self._last_run + period)

    @property
    def seconds_late(self) -> float:
        return 0.0 if self._due_since is None else self._runtime.clock.steady() - self._due_since

    @property
    def is_overdue(self) -> bool:
        """Whether it has given way to questions for long enough."""
        return self.was_interrupted or self.seconds_late >= self.settings.period

    def check_can_run(self) -> None:
        self._runtime.ready_model()
        if not self.settings.question:
            raise BadRequestError(f"It has no question yet. Set 'watch.{self.name}.question'.")
        self.camera.fresh_frame()

    def mark_waiting(self) -> None:
        """Note that the watch is due, and waits for its turn with the model."""
        if self._due_since is None:
            self._due_since = self._runtime.clock.steady()

    def mark_run(self, time: float, *, bad_frame: bool = False) -> None:
        """Make the next run due one period after `time`, or sooner after a `bad_frame`."""
        self._last_run, self._due_since, self.was_interrupted = time, None, False
        self._has_bad_frames = bad_frame

    # What it publishes.

    def publish_result(self, result: CachedResult, time: float) -> None:
        """Publish what the model said of the frame that was the newest at `time`."""
        answer = result.answer
        if not answer.ok:
            self.publish_unknown(answer.error)
            return
        if result.time == time:  # The model ran.
            self._run_times.append(self._runtime.clock.now - time)
        self.cached, self._reading_time = result, time
        if self.withdraw_if_untrusted():
            return
        if (verdict := self.verdict_of(answer)) is not None:
            self.state = verdict
        if answer.probabilities:
            self.reading = Reading(self.state, answer.probabilities[0])
        else:
            self.reading = Reading(self.state, problem=NO_PROBABILITIES)
        self._runtime.listener.on_reading(self.name, self.reading)

    def verdict_of(self, answer: Answer) -> bool | None:
        """None if the answer leaves either state as it is."""
        if answer.probabilities:
            return self.settings.thresholds.verdict(answer.probabilities[0])
        return answer.choice == 'yes' if answer.choice else None

    def withdraw_if_untrusted(self) -> bool:
        """Turn unknown if the last result is too old, or the camera has gone blind since."""
        inspection = self.camera.inspection
        if inspection and inspection.problem and inspection.time > self._reading_time:
            self._has_bad_frames = True
            self.publish_unknown(inspection.problem)
        elif (age := self._runtime.clock.now - self._reading_time) > self._lifetime():
            limit, period, run_time = (
                self._lifetime(),
                f'watch.{self.name}.period',
                self._run_times[-1],
            )
            remedy = f'Ask less often, or raise caption_period or {period}.'
            if run_time > max(_MAX_RUN_TIME, self.settings.period):
                remedy = f'The model took {run_time:.0f} s; set {period} to that or more.'
            self._publish_nan(
                f'Its last reading is {age:.1f} s old; the limit is {limit:.1f} s. {remedy}'
            )
        else:
            return False
        return True

    def publish_unknown(self, problem: str) -> None:
        """Say that the watch cannot see, and forget its last result."""
        self.cached, self._reading_time = None, -math.inf
        self._publish_nan(problem)

    def _publish_nan(self, problem: str) -> None:
        """At once, and then once a period."""
        is_news, now = self.reading.state is not None, self._runtime.clock.steady()
        self.reading = Reading(None, problem=problem)
        if is_news or now >= self._last_unknown + self.settings.period:
            self._last_unknown = now
            self._runtime.listener.on_reading(self.name, self.reading)

    def _lifetime(self) -> float:
        """How old a reading may get. A slow model stretches that, but one slow run does not."""
        run_time = min(*self._run_times, _MAX_RUN_TIME)
        interval = max(self.settings.period, run_time)
        return max(run_time + _MISSED_READINGS * interval, _MIN_LIFETIME)

    def _subject(self) -> tuple[object, ...]:
        return self.settings.question, self.camera.name, self.camera.settings.rotate
