"""What is wrong with the model, each camera, the queue, each watch, recall and the clock."""

from collections.abc import Mapping
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from axvlm_ros import frames
from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.inspector import Inspector
from axvlm_ros.dispatch.watch import Watch
from axvlm_ros.errors import NotReadyError, VlmError

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

PERIOD = 1.0
STUCK_AFTER = 5.0
LATE_AFTER = 5.0
_LOSS_TOLERATED = 0.1


class Level(Enum):
    """The levels of `diagnostic_msgs/DiagnosticStatus`."""

    OK = 0
    WARN = 1
    ERROR = 2


class Health(NamedTuple):
    level: Level
    message: str
    values: Mapping[str, object] = {}


class HealthMonitor:
    """Tells the runtime's listener of each part's health, every `PERIOD` of steady time."""

    def __init__(self, runtime: 'Runtime', inspector: Inspector) -> None:
        self._runtime = runtime
        self._inspector = inspector
        self._is_inspecting = False
        self._last_report = runtime.clock.steady()
        self._last_received = dict.fromkeys(runtime.cameras, 0)
        self._counts_at_loss_check = dict.fromkeys(runtime.cameras, (0, 0))

    def tick(self) -> None:
        elapsed = self._runtime.clock.steady() - self._last_report
        if elapsed >= PERIOD and not self._is_inspecting:
            self._last_report += elapsed
            self._is_inspecting = True
            self._inspector.inspect(then=partial(self._report, elapsed))

    def _report(self, elapsed: float) -> None:
        runtime, self._is_inspecting = self._runtime, False
        report = {
            'model': self._model(),
            **{f'camera {name}': self._camera(c, elapsed) for name, c in runtime.cameras.items()},
            'queue': self._queue(),
            **{f'watch {name}': self._watch(w) for name, w in runtime.watches.by_name.items()},
            **runtime.finder_health.report(),
        }
        if recall := runtime.memory.health():
            report['recall'] = recall
        if runtime.clock.is_missing:
            message = 'use_sim_time is set, but nothing publishes /clock. Play with --clock.'
            report['clock'] = Health(Level.WARN, message)
        runtime.listener.on_health(report)

    def _model(self) -> Health:
        values = {'model': without_secrets(self._runtime.settings.model)}
        if (stuck := self._runtime.scheduler.seconds_stuck) > STUCK_AFTER:
            message = f'The model is stuck: it was told to stop {stuck:.0f} s ago.'
            return Health(Level.ERROR, f'{message} Restart the node.', values)
        try:
            return Health(Level.OK, 'Ready.', {**self._runtime.ready_model().facts, **values})
        except NotReadyError as error:
            return Health(Level.WARN, str(error), values)
        except VlmError as error:
            return Health(Level.ERROR, str(error), values)

    def _camera(self, camera: Camera, elapsed: float) -> Health:
        transport = camera.transport
        received = camera.received - self._last_received[camera.name]
        self._last_received[camera.name] = camera.received
        values = {
            'topic': transport.topic,
            'reliability': 'reliable' if transport.reliable else 'best_effort',
            'rate': f'{received / elapsed:.1f} Hz',
            'frames received': camera.received,
            'frames lost': transport.lost,
        }
        try:
            message = camera.fresh_frame().message
        except VlmError as error:
            return Health(Level.ERROR, str(error), values)
        if camera.inspection and (problem := camera.inspection.problem):
            return Health(Level.ERROR, f'{camera}: {problem} {transport.alternatives()}', values)
        if camera.video_problem:
            return Health(Level.WARN, f'{camera}: {camera.video_problem}', values)
        if loss := self._loss(camera):
            return Health(Level.WARN, f'{loss} {transport.advice}', values)
        if caveat := frames.caveat(message):
            return Health(Level.WARN, f'{camera}: {caveat}', values)
        if problem := camera.frozen_problem():
            remedy = f'To refuse such frames, set camera.{camera.name}.detect_frozen.'
            return Health(Level.WARN, f'{problem} {remedy}', values)
        return Health(Level.OK, 'Receiving frames.', values)

    def _loss(self, camera: Camera) -> str:
        """Since the last call, so that a worse problem only puts the warning off."""
        received_before, lost_before = self._counts_at_loss_check[camera.name]
        self._counts_at_loss_check[camera.name] = camera.received, camera.transport.lost
        lost = camera.transport.lost - lost_before
        sent = camera.received - received_before + lost
        return f'{camera} lost {lost} of {sent} frames.' if lost > _LOSS_TOLERATED * sent else ''

    def _queue(self) -> Health:
        waiting, size = self._runtime.scheduler.waiting, self._runtime.settings.queue_size
        values = {'waiting': waiting, 'queue_size': size}
        if waiting >= size:
            message = 'The queue is full. Ask less often, or raise queue_size.'
            return Health(Level.WARN, message, values)
        return Health(Level.OK, f'{waiting} waiting.', values)

    def _watch(self, watch: Watch) -> Health:
        reading = watch.reading
        values = {'state': watch.state, 'probability': f'{reading.probability:.3f}'}
        if reading.problem:
            level = Level.ERROR if reading.state is None else Level.WARN
            return Health(level, reading.problem, values)
        if (late := watch.seconds_late) > LATE_AFTER:
            captions = ', or raise caption_period' * bool(self._runtime.settings.caption_period)
            message = f'Its reading is {late:.0f} s late. Ask less often{captions}.'
            return Health(Level.WARN, message, values)
        return Health(Level.OK, 'Watching.', values)
