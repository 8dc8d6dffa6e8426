"""A seeded random run of the `Runtime` on a fake clock, which asserts four promises throughout.

1. Every request gets one reply, by its deadline.
2. No OK comes from a stale or blind frame.
3. No watch shows a number from a reading that it no longer trusts.
4. No OK comes from a reused frame that differs from the newest, or is older than `scene_reuse`.

`test_soak.py` runs it briefly, and `benchmarks/soak.py` at length.
"""

import itertools
import math
import random
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from axvlm_ros import Status
from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.finding import FindQuery
from axvlm_ros.dispatch.listener import Listener, Requester
from axvlm_ros.dispatch.runtime import TICK, Runtime
from axvlm_ros.dispatch.worker import InlineWorker
from axvlm_ros.errors import BadRequestError, ModelError
from test.dispatch.fakes import ManualWorker, PixelVlm
from test.dispatch.rgbd import FakeFeeds
from test.dispatch.world import CAMERAS, CONVERSATIONS, FaultyCamera, random_change, random_query

_ROUNDING = 1e-6
_MODEL_FAULTS = (partial(ModelError, 'It broke.'), KeyError)
_START = {
    'cameras': CAMERAS,
    'camera.front.detect_frozen': True,
    'conversation_timeout': 3.0,
    'history_mb': 0.1,
    'watches': ['a'],
    'watch.a.question': 'Is a red?',
}


@dataclass(frozen=True)
class _Turn:
    """The state of things when the worker was given its task."""

    number: int
    now: float
    epoch: int
    settings: Settings
    ends: float


@dataclass
class _WatchView:
    """What a subscriber to a watch holds, and what else it has seen since the watch began."""

    subject: tuple
    first_turn: int
    probability: float = math.nan
    run_times: deque = field(default_factory=lambda: deque(maxlen=2))


class _Client(Requester):
    def __init__(self, soak, query):
        super().__init__()
        self.soak, self.query, self.job = soak, query, None
        self.may_follow_up = False
        self.deadline = soak.steady + (query.timeout or soak.runtime.settings.timeout)

    def on_answer(self, answer):
        self.soak.judge_reply(self, answer)


class Soak(Listener, ManualWorker):
    def __init__(self, seed):
        ManualWorker.__init__(self)
        self.counts = Counter()
        """How often each thing has happened: requests, statuses, readings and faults."""
        self.now, self.steady = 1000.0, 0.0
        self._rng = random.Random(seed)
        self._scene_reuses = itertools.cycle((0.5, 10.0, 0.0, 0.5))
        self._epoch = 0
        self._is_paused, self._is_active = False, True
        self._vlm = PixelVlm()
        self._cameras = {name: FaultyCamera(name, self._rng) for name in CAMERAS}
        self._waiting = []
        self._watches = {}
        self._answered = None
        """The scene of the last answer."""
        self._last_turns = {}
        """By conversation, the robot time of its last reply."""
        self._turn = _Turn(0, self.now, 0, Settings(), 0.0)
        clock = Clock(lambda: self.now, lambda: self.steady)
        self.runtime = Runtime(Settings.read(_START), clock, self, InlineWorker(), self)
        self.runtime.feeds = FakeFeeds()
        self.runtime.model.borrow(self._vlm)
        self.runtime.activate()
        self._follow_watches()

    def send(self, requests):
        """Run until that many more requests have been sent."""
        total = self.counts['requests'] + requests
        while self.counts['requests'] < total:
            self._disturb()
            burst = 20 if self._rng.random() < 0.003 else self._rng.random() < 0.25
            self._step(min(burst, total - self.counts['requests']))

    def settle(self):
        """End every fault. All requests are then answered, and every watch sees again."""
        self._is_paused, self._is_active, self._vlm.error = False, True, None
        self._vlm.gives_probabilities = True
        self.runtime.activate()
        for camera in self._cameras.values():
            camera.fault = None
        for _ in range(round(40 / TICK)):
            self._step(0, is_quick=True)
        assert not self._waiting
        for name, watch in self.runtime.settings.watch.items():
            assert math.isnan(self._watches[name].probability) == (not watch.question)

    # What happens to the runtime.

    def _step(self, requests, *, is_quick=False):
        self.steady += TICK
        self.now += 0 if self._is_paused else TICK
        for _ in range(requests):
            self._ask()
        for name, camera in self._cameras.items():
            if frame := camera.next_frame(self.now, self._epoch):
                self.runtime.receive(name, *frame)
        if self.tasks and (is_quick or self.steady >= self._turn.ends):
            self.finish_one()
            self._vlm.calls.clear()
        self.runtime.tick()
        assert all(self.steady <= client.deadline + _ROUNDING for client in self._waiting)
        for name in self._watches:
            self._judge_watch(name)

    def _ask(self):
        self.counts['requests'] += 1
        if self._happens('finds', 0.15):
            self._find()
            return
        client = _Client(self, Query(**random_query(self._rng)))
        client.may_follow_up = self._is_going_on(client.query.conversation)
        self._waiting.append(client)
        client.job = self.runtime.ask([client.query], client)

    def _find(self):
        fields = {'camera': self._rng.choice(CAMERAS), 'timeout': self._rng.choice((0.0, 0.3))}
        client = _Client(self, Query(**fields))
        self._waiting.append(client)
        if self._happens('new subscriptions', 0.1):  # Their messages never come.
            self.runtime.feeds.published = {'info': self.steady}
        query = FindQuery(['red box'], **fields)
        client.job = self.runtime.find(query, partial(self._judge_findings, client))

    def _is_going_on(self, conversation):
        idle = self.now - self._last_turns.get(conversation, -math.inf)
        is_waiting = any(client.query.conversation == conversation for client in self._waiting)
        return conversation and (is_waiting or idle <= self.runtime.settings.conversation_timeout)

    def _disturb(self):
        rng = self._rng
        for camera in self._cameras.values():
            camera.change(self.now)
        if self._happens('cancels', 0.03) and self._waiting:
            self.runtime.cancel(rng.choice(self._waiting).job)
        if self._happens('parameter changes', 0.02):
            self.runtime.change_settings({'scene_reuse': next(self._scene_reuses)})
            with suppress(BadRequestError):
                self.runtime.change_settings(random_change(rng, self.runtime.settings.watches))
            self._follow_watches()
        if self._happens('jumps forward', 0.001):
            self.now += (jump := rng.choice((3, 100)))
            for camera in self._cameras.values():
                camera.faulty_since += jump  # Frames are inspected on steady time.
        if self._happens('jumps back', 0.002):
            self.now -= 50
            self._start_epoch()
        if self._happens('pauses and resumes', 0.05 if self._is_paused else 0.002):
            self._is_paused = not self._is_paused
        if self._happens('model faults and recoveries', 0.05 if self._vlm.error else 0.003):
            self._vlm.error = None if self._vlm.error else rng.choice(_MODEL_FAULTS)()
            self._vlm.gives_probabilities = rng.random() < 0.9
        if self._happens('lifecycle changes', 0.001 if self._is_active else 0.1):
            self._is_active = not self._is_active
            (self.runtime.activate if self._is_active else self.runtime.deactivate)()

    def _happens(self, name, probability):
        happens = self._rng.random() < probability
        self.counts[name] += happens
        return happens

    def _start_epoch(self):
        self._epoch += 1
        self._last_turns.clear()
        self._watches.clear()
        self._follow_watches()
        for camera in self._cameras.values():
            camera.forget(self.now)

    def run(self, task, on_done):
        """Each task takes a random time, and a few stall."""
        seconds = 8.0 if self._rng.random() < 0.003 else self._rng.choice((0.0, 0.0, 0.1, 0.6))
        number, settings = self._turn.number + 1, self.runtime.settings
        self._turn = _Turn(number, self.now, self._epoch, settings, self.steady + seconds)
        super().run(task, on_done)

    # What it says, and whether that is true.

    def judge_reply(self, client, answer):
        self._waiting.remove(client)  # A second reply raises here.
        self.counts[answer.status.name] += 1
        query = client.query
        if query.images:
            assert answer.status is not Status.BAD_FRAME
        if not answer.ok:
            assert (bool(answer.error), answer.text, answer.choice) == (True, '', '')
        elif not query.images:
            # Only a stamp or a conversation may be about an old frame.
            self._judge_frame(answer, is_newest=not (query.stamp or client.may_follow_up))
        if query.conversation in CONVERSATIONS:
            self._last_turns[query.conversation] = self.now

    def _judge_findings(self, client, findings):
        self._waiting.remove(client)
        self.counts[findings.status.name] += 1
        assert findings.ok != bool(findings.error)

    def on_findings(self, findings, things, scene):
        self.counts['findings'] += 1
        truth, turn = scene.header.frame_id, self._turn
        assert (truth.is_good, truth.camera, truth.epoch) == (True, scene.camera, turn.epoch)
        assert self._is_fresh(truth, turn.now, turn.settings)

    def on_answer(self, answer, scene):
        if not (answer.ok and answer.camera):
            return
        self._answered = scene
        assert all(message.header.frame_id.is_good for message in scene.messages)
        if answer.question != 'Red?':  # A caption or a watch.
            self._judge_frame(answer, is_newest=True)
        for view in self._watches.values():
            if view.subject[0] == answer.question and self._turn.number >= view.first_turn:
                view.run_times.append(self.now - self._turn.now)

    def on_evidence(self, evidence):
        if not (evidence.answer.ok and evidence.answer.camera) or evidence.route == 'find':
            return
        given, newest = evidence.scene.messages[-1], self._answered.messages[-1]
        if given is newest:
            return
        self.counts['reused scenes'] += 1
        truth, turn = given.header.frame_id, self._turn
        assert bytes(given.data) == bytes(newest.data)
        assert (truth.camera, truth.epoch) == (evidence.answer.camera, newest.header.frame_id.epoch)
        if not evidence.earlier_turns:
            assert turn.now - truth.replaced[0] < turn.settings.scene_reuse

    def _judge_frame(self, answer, *, is_newest):
        truth, turn = answer.header.frame_id, self._turn
        assert truth.camera == answer.camera
        if is_newest:
            assert truth.epoch == turn.epoch
            assert self._is_fresh(truth, turn.now, turn.settings)
            assert answer.frame_age >= turn.now - truth.taken - _ROUNDING

    def on_reading(self, watch, reading):
        self.counts['unknown readings' if reading.state is None else 'readings'] += 1
        if watch in self._watches:
            self._watches[watch].probability = reading.probability

    def _follow_watches(self):
        settings, before, self._watches = self.runtime.settings, self._watches, {}
        for name, watch in settings.watch.items():
            subject, view = (watch.question, watch.camera or CAMERAS[0]), before.get(name)
            if not view or view.subject != subject:
                held = view.probability if view else math.nan
                view = _WatchView(subject, self._turn.number + 1, held)
            self._watches[name] = view

    def _judge_watch(self, name):
        view, settings = self._watches[name], self.runtime.settings
        if math.isnan(view.probability):
            return
        question, camera = view.subject[0], self._cameras[view.subject[1]]
        assert self._is_active
        assert self._is_fresh(camera.newest, self.now, settings)
        assert camera.newest.is_good or self.now - camera.faulty_since <= 1 + 3 * TICK
        # The number is one that this camera showed for this question, and not long ago.
        colour, level = question.split()[-1].rstrip('?'), round(250 * view.probability)
        run_time = min(*view.run_times, 5.0)
        lifetime = max(run_time + 3 * max(settings.watch[name].period, run_time), 2.0)
        oldest_frame = 3.0  # The largest max_frame_age of `random_change`.
        assert self.now - camera.last_seen[colour, level] <= lifetime + oldest_frame + _ROUNDING

    @staticmethod
    def _is_fresh(truth, now, settings):
        since = truth.first_sent if settings.camera[truth.camera].detect_frozen else truth.taken
        return now - since <= settings.max_frame_age + _ROUNDING
