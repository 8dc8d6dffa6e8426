"""Standing yes/no questions, asked in the background."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from time import monotonic
from typing import Any

import numpy as np
from PIL import Image

from axvlm_ros.dispatch.answering import answer_all
from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.desk import Desk
from axvlm_ros.dispatch.dispatcher import Job
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.settings import Settings, WatchSettings
from axvlm_ros.engine import Answer, Cancel, Vlm
from axvlm_ros.errors import CanceledError, DeadlineError, VlmError
from axvlm_ros.frames import Rgb

# A scene has changed when any cell of this grid has, by more than this of 255. A cell averages
# sensor noise away, yet one small new object is enough.
_GRID = (32, 24)
_CHANGE = 8


@dataclass(frozen=True)
class _Sight:
    """The last time that the model answered a watch."""

    question: str
    thumbnail: Rgb
    time: float
    answer: Answer


@dataclass
class Watch:
    name: str
    state: bool = False
    probability: float = math.nan
    problem: str = 'It has not looked yet.'
    """Why the probability is NaN."""
    looked: float = -math.inf
    warned: float = -math.inf
    due_since: float | None = None
    """On the steady clock, like `warned`."""
    sight: _Sight | None = None


class Watches:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._jobs: dict[str, Job[Any]] = {}
        self.by_name = {name: Watch(name) for name in desk.settings.watches}

    def reset(self) -> None:
        """Time has jumped: nothing that was seen still holds."""
        for job in list(self._jobs.values()):
            self._desk.cancel(job)
        self.by_name = {name: Watch(name) for name in self.by_name}
        for name in self.by_name:
            self._desk.outlet.watch(name, None, math.nan)

    def tick(self) -> None:
        desk = self._desk
        for watch in list(self.by_name.values()):
            try:
                desk.ready()
                camera = self._camera(watch)
                camera.fresh()
            except VlmError as error:
                watch.looked, watch.due_since = -math.inf, None  # Look as soon as it can.
                self._blind(watch, str(error))
                continue
            if not self._is_due(watch):
                continue
            watch.due_since = watch.due_since or monotonic()
            if monotonic() - watch.due_since > desk.settings.timeout:
                self._blind(watch, 'Other requests have left it no time to look. Ask less often.')
            if camera.name not in self._jobs:
                prepare, finish = partial(self._prepare, camera), partial(self._finish, camera)
                self._jobs[camera.name] = Job(
                    prepare, finish, desk.settings.timeout, background=True
                )
                desk.dispatcher.submit(self._jobs[camera.name])

    def _settings(self, watch: Watch) -> WatchSettings:
        return self._desk.settings.watch[watch.name]

    def _camera(self, watch: Watch) -> Camera:
        return self._desk.camera(self._settings(watch).camera)

    def _is_due(self, watch: Watch) -> bool:
        return self._desk.now() >= watch.looked + self._settings(watch).period

    def _on(self, camera: Camera) -> list[Watch]:
        return [watch for watch in self.by_name.values() if self._camera(watch) is camera]

    def _prepare(self, camera: Camera, cancel: Cancel) -> Callable[[], '_Look']:
        desk = self._desk
        now, scene = desk.now(), camera.scene(Query())
        due = {watch.name: watch.sight for watch in self._on(camera) if self._is_due(watch)}
        return _Look(desk.ready(), scene, desk.settings, now, due, cancel).take

    def _finish(self, camera: Camera, look: '_Look | VlmError') -> None:
        del self._jobs[camera.name]
        if isinstance(look, CanceledError):
            return  # They stay due.
        try:
            if isinstance(look, VlmError):
                raise look
            camera.fresh()  # A reading must not outlive its camera.
        except VlmError as error:
            for watch in filter(self._is_due, self._on(camera)):
                if not isinstance(error, DeadlineError):
                    watch.looked, watch.due_since = self._desk.now(), None
                self._blind(watch, str(error))
            return
        for name, sight in look.sights.items():
            if sight and name in self.by_name:
                self._read(self.by_name[name], sight, look)

    def _read(self, watch: Watch, sight: _Sight, look: '_Look') -> None:
        answer, settings = sight.answer, self._settings(watch)
        watch.looked, watch.due_since = look.time, None
        if sight is not watch.sight:
            self._desk.outlet.answer(answer, look.scene if answer.ok else None)
        if not answer.ok:
            self._blind(watch, answer.error)
            return
        watch.sight, watch.problem = sight, ''
        if answer.probabilities:
            watch.probability = answer.probabilities[0]
            threshold = settings.off_below if watch.state else settings.on_above
            watch.state = watch.probability > threshold
        else:
            watch.problem = 'The server gives no probabilities, so there is no hysteresis.'
            watch.state = answer.choice == 'yes' if answer.choice else watch.state
        self._desk.outlet.watch(watch.name, watch.state, watch.probability)

    def _blind(self, watch: Watch, problem: str) -> None:
        """Publish NaN at once, and then every period."""
        is_news = not math.isnan(watch.probability)
        watch.probability, watch.problem, watch.sight = math.nan, problem, None
        if is_news or monotonic() >= watch.warned + self._settings(watch).period:
            watch.warned = monotonic()
            self._desk.outlet.watch(watch.name, None, math.nan)


@dataclass
class _Look:
    """The worker's part: one frame for all the watches that are due on its camera."""

    vlm: Vlm
    scene: Scene
    settings: Settings
    time: float
    sights: dict[str, _Sight | None]
    cancel: Cancel

    def take(self) -> '_Look':
        """Renew each sight that no longer holds."""
        [picture] = self.scene.pictures()
        thumbnail = np.asarray(Image.fromarray(picture).resize(_GRID, Image.Resampling.BOX))
        names = [name for name in self.sights if not self._holds(name, thumbnail)]
        queries = [Query(self.settings.watch[name].question, yes_no=True) for name in names]
        if queries:
            answers = answer_all(self.vlm, self.scene, queries, self.settings, cancel=self.cancel)
            for name, answer in zip(names, answers, strict=True):
                self.sights[name] = _Sight(answer.question, thumbnail, self.time, answer)
        return self

    def _holds(self, name: str, thumbnail: Rgb) -> bool:
        sight = self.sights[name]
        return (
            sight is not None
            and sight.question == self.settings.watch[name].question
            and self.time - sight.time < self.settings.watch_refresh
            and int(np.abs(thumbnail.astype(np.int16) - sight.thumbnail).max()) <= _CHANGE
        )
