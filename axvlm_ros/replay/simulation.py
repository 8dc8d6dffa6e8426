"""The node's `Runtime` on simulated time, in one thread, so that every run is the same."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.listener import Listener
from axvlm_ros.dispatch.runtime import TICK, Runtime
from axvlm_ros.dispatch.scene_cache import SceneCache
from axvlm_ros.dispatch.worker import InlineWorker, Worker
from axvlm_ros.engine import Answer, Vlm
from axvlm_ros.errors import BadFrameError, ModelError, Status

_FRAME_STATUSES = (Status.OK, Status.BAD_FRAME, Status.BAD_REQUEST)


def raise_model_failure(answers: Iterable[Answer | Findings], seconds: float | None = None) -> None:
    """A model that fails says nothing about the recording, so it must not decide a check."""
    for answer in answers:
        if answer.status not in _FRAME_STATUSES:
            when = '' if seconds is None else f'At {seconds:.3f} s: '
            raise ModelError(when + answer.error)


class Simulation(Worker):
    """An active runtime at time 0, for which it stands in as both clock and worker.

    Each use of the model takes `latency` simulated seconds, however long it really takes. The
    model's caches start empty, so no result depends on an earlier simulation. A model's
    failure is raised; without `strict`, it goes to the listener as an answer.
    """

    def __init__(
        self,
        settings: Settings,
        vlm: Vlm,
        listener: Listener,
        latency: float = 0.0,
        *,
        strict: bool = True,
    ) -> None:
        self.seconds = 0.0
        self._latency = latency
        self._strict = strict
        self._ticks = 0
        self._pending: deque[tuple[float, Callable[[], object]]] = deque()
        vlm.forget()
        clock = Clock(self._now, self._now)
        settings = replace(settings, recall_path='')  # A test must not touch the robot's memory.
        self.runtime = Runtime(settings, clock, self, InlineWorker(), listener)
        self.runtime.model.borrow(vlm)
        self.runtime.activate()

    def receive(self, seconds: float, camera: str, message: Any) -> None:
        """Run up to `seconds`, and deliver a frame before anything else that is due then."""
        while self._next_event() < seconds:
            self._step()
        self.seconds = seconds
        self.runtime.receive(camera, message)

    def run_until(self, seconds: float) -> None:
        """Run every tick, and deliver every result, that is due by `seconds`."""
        while self._next_event() <= seconds:
            self._step()
        self.seconds = seconds

    def close(self) -> None:
        """Drop the frames now: a runtime has reference cycles, so it is collected late."""
        self._pending.clear()
        self.runtime.watches.jobs.clear()
        self.runtime.scene_cache = SceneCache()
        for camera in self.runtime.cameras.values():
            camera.forget()

    def run(self, task: Callable[[], Any], on_done: Callable[[Any], None]) -> None:
        """Run a job now, and hold back its answers until the latency has passed."""
        try:
            answers = task()
        except BadFrameError as error:
            self.post(partial(on_done, error))
            return
        if self._strict:
            raise_model_failure(answers, self.seconds)
        latency = self._latency if answers else 0.0  # A watch may have needed no model.
        self._pending.append((round(self.seconds + latency, 9), partial(on_done, answers)))

    def post(self, callback: Callable[[], object]) -> None:
        self._pending.append((self.seconds, callback))

    def _now(self) -> float:
        return self.seconds

    def _next_tick(self) -> float:
        return round(self._ticks * TICK, 9)

    def _next_event(self) -> float:
        return min(self._pending[0][0], self._next_tick()) if self._pending else self._next_tick()

    def _step(self) -> None:
        self.seconds = self._next_event()
        if self._pending and self._pending[0][0] == self.seconds:
            _, callback = self._pending.popleft()
            callback()
        else:
            self._ticks += 1
            self.runtime.tick()
