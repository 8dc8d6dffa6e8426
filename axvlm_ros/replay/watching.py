"""Checks with `watch:`: a bag is played to the runtime, and its readings are recorded."""

import itertools
import math
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace

from axvlm_ros.dispatch import Scene, Settings
from axvlm_ros.dispatch.cameras import Transport
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.dispatch.watch import Reading
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import (
    BadFrameError,
    BadRequestError,
    ModelError,
    NoFrameError,
    StaleFrameError,
    Status,
)
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import FrameTask
from axvlm_ros.replay.expectations import state_name
from axvlm_ros.replay.outcomes import Outcome
from axvlm_ros.replay.reports.thumbnails import thumbnail
from axvlm_ros.replay.simulation import Simulation
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.sources import file_name

MAX_SECONDS = 86_400


class WatchRun(Listener):
    """One playback, from the bag's start to the last time that its checks name."""

    def __init__(
        self,
        source: Source,
        bindings: Collection[CameraBinding],
        settings: Settings,
        latency: float,
    ) -> None:
        self._source = source
        self._bindings = {binding.camera: binding for binding in bindings}
        self._latency = latency
        # A caption matters only by keeping the model busy.
        caption_period = settings.caption_period if latency else 0.0
        cameras = dict(settings.camera)
        for name, binding in self._bindings.items():
            cameras[name] = replace(cameras[name], **binding.parameters)
        self._settings = replace(settings, camera=cameras, caption_period=caption_period)
        self._checks: list[tuple[Outcome, str, list[float]]] = []
        self._end = 0.0
        self._readings: dict[str, list[tuple[float, Reading]]] = {}
        self._damaged: dict[tuple[str, int], BadFrameError] = {}

    def add(self, outcome: Outcome, watch: str, times: list[float]) -> None:
        """Plan to sample a watch. A time that the recording lacks fails now."""
        recorded = []
        for seconds in times:
            # Within the bag, a camera that is silent is for the watch to report.
            max_age = self._settings.max_frame_age if seconds > self._source.duration else math.inf
            try:
                self._source.locate(outcome.topic, seconds, max_age)
            except (NoFrameError, StaleFrameError) as error:
                outcome.add(seconds, Answer.failed(NoFrameError(str(error))))
            else:
                recorded.append(seconds)
        self._checks.append((outcome, watch, recorded))
        self._end = max([self._end, *recorded])
        if self._end > MAX_SECONDS:
            raise BadRequestError(
                f"A watch runs from the bag's start, for {MAX_SECONDS:,} s at most; this check "
                f'ends at {self._end:,.0f} s. Cut the bag, or choose an earlier time.'
                f'{self._source.parts_hint}'
            )

    def __len__(self) -> int:
        """How many frames it plays."""
        return sum(1 for _ in self._frames())

    def run(self, vlm: Vlm, *, thumbnails: bool, on_frame: Callable[[], object]) -> None:
        settings = self._settings
        if vlm.facts.get('backend') != 'server':  # Only there do decisions need tokens too.
            settings = replace(settings, max_tokens=1)
        self._simulation = simulation = Simulation(settings, vlm, self, self._latency)
        for name, watch in simulation.runtime.watches.by_name.items():
            self._readings[name] = [(0.0, watch.reading)]
        for camera, binding in self._bindings.items():
            simulation.runtime.cameras[camera].transport = Transport(binding.topic)
        for seconds, topic, number in self._frames():
            try:
                message = self._source.frame(topic, number).message()
            except BadFrameError as error:
                self._damaged[topic, number] = error
            else:
                for camera, binding in self._bindings.items():
                    if binding.topic == topic:
                        simulation.receive(seconds, camera, message)
            on_frame()
        simulation.run_until(self._end)
        simulation.close()
        for outcome, name, times in self._checks:
            self._sample(outcome, name, times, thumbnails)

    def on_answer(self, answer: Answer, scene: Scene | None) -> None:
        if answer.status is Status.BAD_REQUEST:  # Or `unknown` would pass on a wrong model.
            raise ModelError(f"The model refused '{answer.question}'. {answer.error}")

    def on_reading(self, watch: str, reading: Reading) -> None:
        self._readings[watch].append((self._simulation.seconds, reading))

    def _frames(self) -> Iterator[tuple[float, str, int]]:
        timeline = self._source.timeline({binding.topic for binding in self._bindings.values()})
        return itertools.takewhile(lambda frame: frame[0] <= self._end, timeline)

    def _sample(self, outcome: Outcome, watch: str, times: list[float], thumbnails: bool) -> None:
        """Judge what a subscriber would have held at each time: the last reading published."""
        outcome.readings = readings = self._readings[watch]
        binding = self._bindings[self._settings.camera_name(self._settings.watch[watch].camera)]
        shown, picture = None, b''
        for seconds in times:
            number = self._source.locate(binding.topic, seconds, math.inf)
            if error := self._damaged.get((binding.topic, number)):
                outcome.add(seconds, Answer.failed(error))
                continue
            _, reading = readings[bisect_right(readings, seconds, key=lambda each: each[0]) - 1]
            if thumbnails and reading is not shown:
                shown, picture = reading, self._thumbnail(binding, seconds, number)
            outcome.add(seconds, _as_answer(reading), picture, file_name(self._source, number))

    def _thumbnail(self, binding: CameraBinding, seconds: float, number: int) -> bytes:
        """The camera's newest frame at that time; empty if it has no fresh one."""
        frame = self._source.frame(binding.topic, number)
        is_fresh = 0 <= seconds - frame.seconds <= self._settings.max_frame_age
        return thumbnail(FrameTask(frame, binding, ())) if is_fresh else b''


def _as_answer(reading: Reading) -> Answer:
    """The state as `choice`, and the reading in words as `text`."""
    state = state_name(reading.state)
    if reading.problem:
        return Answer(choice=state, text=f'{state}. {reading.problem}')
    return Answer(choice=state, text=f'{state}, P(yes) = {reading.probability:.3f}')
