"""/diagnostics: what is wrong with the model, each camera, the queue and each watch."""

from collections.abc import Mapping, Sequence
from time import monotonic
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

from axvlm_ros import frames
from axvlm_ros.backends.server import without_secrets
from axvlm_ros.dispatch.desk import Desk
from axvlm_ros.dispatch.watches import Watch, Watches
from axvlm_ros.errors import BadFrameError, NotReadyError, VlmError
from axvlm_ros.ros.cameras import LARGE_FRAMES, Subscriber
from axvlm_ros.ros.clock import FrameClock
from axvlm_ros.ros.qos import publisher
from axvlm_ros.ros.text import sendable

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

PERIOD = 1.0
STUCK_AFTER = 5.0
LATE_AFTER = 5.0
_LOSS_TOLERATED = 0.1
_LAYOUT = ('encoding', 'format', 'width', 'height', 'step')


class Health(NamedTuple):
    level: bytes
    message: str
    values: Mapping[str, object] = {}


class Diagnostics:
    def __init__(
        self,
        node: Node,
        desk: Desk,
        subscribers: Sequence[Subscriber],
        watches: Watches,
        clock: FrameClock,
    ) -> None:
        self._node = node
        self._desk = desk
        self._subscribers = subscribers
        self._watches = watches
        self._clock = clock
        self._publisher = publisher(node, DiagnosticArray, '/diagnostics', 10)
        self._published = monotonic()
        self._readable: dict[Subscriber, list[object]] = {}
        self._counts = dict.fromkeys(subscribers, (0, 0))

    def tick(self) -> None:
        elapsed = monotonic() - self._published
        if elapsed < PERIOD:
            return
        self._published += elapsed
        report = {
            'model': self._model(),
            **{f'camera {s.camera.name}': self._camera(s, elapsed) for s in self._subscribers},
            'queue': self._queue(),
            **{f'watch {name}': self._watch(w) for name, w in self._watches.by_name.items()},
        }
        if self._clock.is_missing:
            report['clock'] = Health(
                WARN, 'use_sim_time is set, but nothing publishes /clock. Play with --clock.'
            )
        if self._publisher.get_subscription_count():
            array = DiagnosticArray(status=[self._status(*item) for item in report.items()])
            array.header.stamp = self._node.get_clock().now().to_msg()
            self._publisher.publish(array)

    def _status(self, part: str, health: Health) -> Any:
        name = f'{self._node.get_namespace()}/{self._node.get_name()}'.lstrip('/')
        return DiagnosticStatus(
            level=health.level,
            name=f'{name}: {part}',
            message=sendable(health.message),
            hardware_id=name,
            values=[KeyValue(key=key, value=str(value)) for key, value in health.values.items()],
        )

    def _model(self) -> Health:
        values = {'model': without_secrets(self._desk.settings.model)}
        if (ignored := self._desk.dispatcher.ignored_for) > STUCK_AFTER:
            message = (
                f'The model is stuck: it was told to stop {ignored:.0f} s ago. Restart the node.'
            )
            return Health(ERROR, message, values)
        try:
            return Health(OK, 'Ready.', {**self._desk.ready().facts, **values})
        except VlmError as error:
            return Health(WARN if isinstance(error, NotReadyError) else ERROR, str(error), values)

    def _camera(self, subscriber: Subscriber, elapsed: float) -> Health:
        before, self._counts[subscriber] = (
            self._counts[subscriber],
            (subscriber.received, subscriber.lost),
        )
        received, lost = subscriber.received - before[0], subscriber.lost - before[1]
        camera = subscriber.camera
        values = {
            'topic': camera.topic,
            'reliability': 'reliable' if subscriber.reliable else 'best_effort',
            'rate': f'{received / elapsed:.1f} Hz',
            'frames received': subscriber.received,
            'frames lost': subscriber.lost,
        }
        try:
            message = camera.fresh().message
        except VlmError as error:
            return Health(ERROR, str(error), values)
        if problem := self._problem(subscriber, message):
            return Health(ERROR, f'{camera}: {problem} {subscriber.alternatives()}', values)
        if lost > _LOSS_TOLERATED * (received + lost):
            return Health(
                WARN, f'{camera} lost {lost} of {received + lost} frames. {LARGE_FRAMES}', values
            )
        if caveat := frames.caveat(message):
            return Health(WARN, f'{camera}: {caveat}', values)
        return Health(OK, 'Receiving frames.', values)

    def _problem(self, subscriber: Subscriber, message: Any) -> str:
        """Why a frame cannot be read, or ''. One frame is decoded for each new layout."""
        layout = [getattr(message, name, None) for name in _LAYOUT]
        layout += [frames.kind_of(message), hasattr(message, 'step') and len(message.data)]
        if layout != self._readable.get(subscriber):
            try:
                frames.decode(message)
            except BadFrameError as error:
                return str(error)
            self._readable[subscriber] = layout
        return ''

    def _queue(self) -> Health:
        waiting, size = self._desk.dispatcher.waiting, self._desk.settings.queue_size
        values = {'waiting': waiting, 'queue_size': size}
        if waiting >= size:
            return Health(WARN, 'The queue is full. Ask less often, or raise queue_size.', values)
        return Health(OK, f'{waiting} waiting.', values)

    def _watch(self, watch: Watch) -> Health:
        values = {'state': watch.state, 'probability': f'{watch.probability:.3f}'}
        if watch.problem:
            return Health(WARN if watch.sight else ERROR, watch.problem, values)
        late = monotonic() - watch.due_since if watch.due_since else 0.0
        if late > LATE_AFTER:
            message = f'Its look is {late:.0f} s late. Ask less often, or raise caption_period.'
            return Health(WARN, message, values)
        return Health(OK, 'Watching.', values)
