"""The lifecycle node: it connects the runtime to DDS, ROS's clocks and worker threads."""

import logging
from collections import deque
from collections.abc import Callable
from time import monotonic
from typing import Any

import rclpy.clock
from lifecycle_msgs.srv import ChangeState
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.runtime import TICK, Runtime
from axvlm_ros.dispatch.worker import ThreadWorker
from axvlm_ros.ros import qos_overrides
from axvlm_ros.ros.cameras import Subscriber
from axvlm_ros.ros.parameters import Parameters
from axvlm_ros.ros.publishers import Publishers
from axvlm_ros.ros.sensors import SensorSubscribers
from axvlm_ros.ros.services import Services

logger = logging.getLogger(__name__)

FREE_TIMEOUT = 10.0


class VlmNode(LifecycleNode):
    """Spin it with a single-threaded executor. Its services answer in every state."""

    def __init__(self, **options: Any) -> None:
        super().__init__('vlm', **options | {'allow_undeclared_parameters': True})
        parameters = Parameters(self)
        settings = parameters.at_start
        self._posted: deque[Callable[[], object]] = deque()
        self._executor_wakeup = self.create_guard_condition(self._run_posted)
        self._worker = ThreadWorker(self._call_soon)
        self._frame_worker = ThreadWorker(self._call_soon)
        self._memory_worker = ThreadWorker(self._call_soon)
        self._evidence_worker = ThreadWorker(self._call_soon)
        publishers = Publishers(self, self._worker, self._evidence_worker, settings.watches)
        clock = Clock(self._ros_time, monotonic)
        self.runtime = Runtime(
            settings, clock, self._worker, self._frame_worker, publishers, self._memory_worker
        )
        self._subscribers = [Subscriber(self, self.runtime, name) for name in settings.cameras]
        self._sensors = SensorSubscribers(self, self.runtime)
        self._ask_services = Services(self, self.runtime)
        parameters.forward_changes(self.runtime, self._call_soon)
        self._refuse_invalid_transitions()
        steady = rclpy.clock.Clock(clock_type=rclpy.clock.ClockType.STEADY_TIME)
        self.create_timer(TICK, self._tick, clock=steady)
        self._tick()
        for warning in qos_overrides.unused_warnings(self):
            self.get_logger().warning(warning)
        if settings.autostart:
            self.trigger_configure()
            self.trigger_activate()

    def on_configure(self, state: Any) -> Any:
        self.runtime.configure()
        return TransitionCallbackReturn.SUCCESS

    def on_activate(self, state: Any) -> Any:
        self.runtime.activate()
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        self.runtime.deactivate()
        return TransitionCallbackReturn.SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.runtime.cleanup()
        self.wait_until_freed()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_error = on_cleanup

    def wait_until_freed(self) -> bool:
        deadline = monotonic() + FREE_TIMEOUT
        workers = (self._memory_worker, self._worker)
        freed = all(worker.wait(max(deadline - monotonic(), 0.0)) for worker in workers)
        if not freed:
            logger.warning('The model has not stopped after %.0f s.', FREE_TIMEOUT)
        return freed

    def close(self) -> None:
        self._worker.stop()
        self._memory_worker.stop()
        for worker in (self._frame_worker, self._evidence_worker):
            worker.wait(FREE_TIMEOUT)  # Its result must not reach a destroyed node.
            worker.stop()
        self._ask_services.action.destroy()
        self.destroy_node()

    def _tick(self) -> None:
        for subscriber in self._subscribers:
            subscriber.tick()
        self._sensors.tick()
        self.runtime.tick()

    def _ros_time(self) -> float | None:
        """None while simulated time stands at zero, before the first message on /clock."""
        return self.get_clock().now().nanoseconds / 1e9 or None

    def _call_soon(self, callback: Callable[[], object]) -> None:
        """Queue a call for the executor, from any thread. `create_task` would lose the order."""
        self._posted.append(callback)
        self._executor_wakeup.trigger()

    def _run_posted(self) -> None:
        try:
            for _ in range(len(self._posted)):
                self._posted.popleft()()
        finally:
            if self._posted:
                self._executor_wakeup.trigger()

    def _refuse_invalid_transitions(self) -> None:
        """rclpy raises on a transition that the state lacks, and never replies."""
        [service] = (each for each in self.services if each.srv_type is ChangeState)
        change_state = service.callback

        def guarded(request: Any, response: Any) -> Any:
            try:
                return change_state(request, response)
            except RuntimeError:
                logger.warning('That transition is not possible from the present state.')
                return ChangeState.Response(success=False)

        service.callback = guarded
