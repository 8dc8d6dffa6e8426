"""The robot's whole behaviour. The node drives it from DDS, and a bag test from a recording."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from axvlm_ros.dispatch.ask_job import AskJob
from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.captions import Captions
from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.conversations import Conversations
from axvlm_ros.dispatch.feeds import Feeds
from axvlm_ros.dispatch.find_job import FindJob
from axvlm_ros.dispatch.finder_health import FinderHealth
from axvlm_ros.dispatch.finder_loader import FinderLoader
from axvlm_ros.dispatch.finding import Findings, FindQuery
from axvlm_ros.dispatch.health import HealthMonitor
from axvlm_ros.dispatch.inspector import Inspector
from axvlm_ros.dispatch.listener import Listener, Requester
from axvlm_ros.dispatch.memory import Memory
from axvlm_ros.dispatch.model_slot import ModelSlot
from axvlm_ros.dispatch.parameter import Changes
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.recall_job import RecallQuery
from axvlm_ros.dispatch.runner import JobRunner
from axvlm_ros.dispatch.scene_cache import SceneCache
from axvlm_ros.dispatch.scheduler import Job, Scheduler
from axvlm_ros.dispatch.sensors import Sensors
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.dispatch.watches import Watches
from axvlm_ros.dispatch.worker import InlineWorker, Worker
from axvlm_ros.engine import Vlm
from axvlm_ros.errors import BadRequestError, CanceledError, NotReadyError

TICK = 0.1
"""Seconds of steady time between calls of `Runtime.tick`."""


class Runtime:
    """Takes frames, requests and ticks, and tells its listener of answers, readings and health.

    It has no thread or clock of its own. Call every method from one thread: the one that the
    workers report back to. `worker` runs the model, `frame_worker` inspects frames, and
    `memory_worker` records and recalls them, and loads the finder. No method waits for any.
    """

    def __init__(
        self,
        settings: Settings,
        clock: Clock,
        worker: Worker,
        frame_worker: Worker,
        listener: Listener,
        memory_worker: Worker | None = None,
    ) -> None:
        self.settings = settings
        self.clock = clock
        self.worker = worker
        self.listener = listener
        self.model = ModelSlot(clock, worker)
        self.scheduler: Scheduler[Any] = Scheduler(clock)
        self.cameras = {name: Camera(name, settings, clock) for name in settings.cameras}
        self.conversations = Conversations(clock)
        self.scene_cache = SceneCache()
        self.sensors = Sensors()
        self.feeds = Feeds()
        self.watches = Watches(self)
        memory_worker = memory_worker or InlineWorker()
        self.memory = Memory(self, memory_worker)
        self.finder_loader = FinderLoader(memory_worker)
        self.finder_health = FinderHealth(self)
        self._runner = JobRunner(self.scheduler, worker, self.ready_model, self._update_clock)
        self._captions = Captions(self)
        self._health = HealthMonitor(self, Inspector(self, frame_worker))
        self._is_active = False
        self._was_ready: bool | None = None

    # Requests. `JobRunner` has their life from here on.

    def ask(
        self,
        queries: Sequence[Query],
        requester: Requester | None = None,
        *,
        background: bool = False,
    ) -> AskJob:
        """Take a request: one query, or several about the same frames. Each gets one answer."""
        self._update_clock()
        job = AskJob(self, queries, requester or Requester(), background)
        self._runner.submit(job)
        return job

    def find(self, query: FindQuery, on_done: Callable[[Findings], None]) -> FindJob:
        """Take a find. `on_done` is called exactly once, perhaps before this has returned."""
        self._update_clock()
        job = FindJob(self, query, on_done)
        self._runner.submit(job)
        return job

    def recall(self, query: RecallQuery, on_done: Callable[[Findings], None]) -> None:
        """Likewise for a recall, which has a queue and a worker of its own."""
        self._update_clock()
        self.memory.recall(query, on_done)

    def cancel(self, job: Job[Any]) -> None:
        self.scheduler.stop(job, CanceledError('The client canceled the request.'))

    # Frames and time.

    def receive(self, camera: str, message: Any, delay: float = 0.0) -> None:
        """Take a picture or a packet of video that was `delay` seconds on its way from a camera."""
        self._update_clock()
        self.cameras[camera].add(message, delay)

    def receive_depth(self, camera: str, message: Any) -> None:
        self._update_clock()
        self.sensors.add_depth(camera, message, self.clock.now)

    def tick(self) -> None:
        """Do what is due: deadlines, watches, captions, memory and health. Call it every `TICK`."""
        self._update_clock()
        self.model.tick()
        self.scheduler.expire()
        self.watches.tick()
        self._captions.tick()
        self._runner.run_next_job()
        self.memory.tick()
        self._announce_readiness()
        self._health.tick()

    def _update_clock(self) -> None:
        has_jumped = self.clock.update()
        if has_jumped:
            self._forget_the_past()
        self.conversations.expire(self.settings.conversation_timeout)

    def _forget_the_past(self) -> None:
        self.conversations = Conversations(self.clock)  # An answer under way joins the old ones.
        self.scene_cache = SceneCache()
        for camera in self.cameras.values():
            camera.forget()
        self.feeds.poll()  # What has been waiting is of the past too.
        self.sensors.forget()
        self.memory.reset()
        self.watches.reset()
        self._captions.reset()

    # Lifecycle and settings.

    def configure(self) -> None:
        """Start to load the model. Requests get NOT_READY until it has loaded."""
        self.model.load(self.settings)

    def activate(self) -> None:
        self._is_active = True
        self._announce_readiness()

    def deactivate(self) -> None:
        """Cancel every request, and turn the watches unknown."""
        self._is_active = False
        self._announce_readiness()
        self.scheduler.stop_all(CanceledError('The node stopped before it had answered.'))
        self.memory.stop()
        self.watches.tick()

    def cleanup(self) -> None:
        """Deactivate, drop every frame, and start to close the memory and free the model."""
        self.deactivate()
        self.finder_loader.reset()
        self.memory.close()
        self.model.unload()
        self._forget_the_past()

    def change_settings(self, values: Mapping[str, Any]) -> None:
        """Apply new values by parameter name: all of them, or none if one is refused."""
        table = self.settings.table()
        for name in values.keys() & table.keys():
            if table[name][0].changes is Changes.UNLOADED and self.model.is_configured:
                raise BadRequestError(
                    f"'{name}' is read when the model loads. Deactivate and clean up the node, "
                    'set it, then configure and activate.'
                )
        self.settings = self.settings.changed(values)
        if not self.settings.scene_reuse:
            self.scene_cache = SceneCache()
        for camera in self.cameras.values():
            camera.change_settings(self.settings)
        self.watches.follow_settings()

    def ready_model(self) -> Vlm:
        """The model, if it is loaded and the runtime is active. Otherwise raise the reason."""
        vlm = self.model.get()
        if not self._is_active:
            raise NotReadyError('The node is inactive. Activate it.')
        return vlm

    def camera(self, name: str) -> Camera:
        """The camera that a request or a watch names; '' is the first."""
        return self.cameras[self.settings.camera_name(name)]

    def _announce_readiness(self) -> None:
        ready = self._is_active and self.model.is_loaded
        if ready != self._was_ready:
            self._was_ready = ready
            self.listener.on_ready(ready)
