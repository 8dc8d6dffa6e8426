"""The lifecycle node: it wires ROS to the desk, and keeps time for it."""

import logging
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn

from axvlm_ros.dispatch.captions import Captions
from axvlm_ros.dispatch.desk import Desk
from axvlm_ros.dispatch.watches import Watches
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.ros import parameters
from axvlm_ros.ros.cameras import Subscriber
from axvlm_ros.ros.clock import FrameClock
from axvlm_ros.ros.diagnostics import Diagnostics
from axvlm_ros.ros.inlet import Inlet
from axvlm_ros.ros.outlet import Topics

logger = logging.getLogger(__name__)

TICK = 0.1
FREE_TIMEOUT = 10.0
_DONE = TransitionCallbackReturn.SUCCESS


class VlmNode(LifecycleNode):
    """Spin it with a single-threaded executor. Its services answer in every state."""

    def __init__(self, **options: Any) -> None:
        super().__init__('vlm', **options)
        settings = parameters.declare(self)
        self._posted: deque[Callable[[], object]] = deque()
        self._doorbell = self.create_guard_condition(self._run_posted)
        self._worker = Worker(self._post)
        frame_clock = FrameClock(self, self._on_time_jump)
        topics = Topics(self, self._worker, settings.watches)
        self.desk = Desk(settings, self._worker, topics, frame_clock.now)
        self._watches = Watches(self.desk)
        self._captions = Captions(self.desk)
        self._subscribers = [Subscriber(self, camera) for camera in self.desk.cameras.values()]
        self._diagnostics = Diagnostics(
            self, self.desk, self._subscribers, self._watches, frame_clock
        )
        self._inlet = Inlet(self, self.desk)
        self.add_on_set_parameters_callback(partial(parameters.change, self.desk))
        self._refuse_invalid_transitions()
        self.create_timer(TICK, self._tick, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self._tick()
        if settings.autostart:
            self.trigger_configure()
            self.trigger_activate()

    def on_configure(self, state: Any) -> Any:
        """Start to load the model. To wait for it here would leave every request unanswered."""
        self.desk.model.load(self.desk.settings)
        return _DONE

    def on_activate(self, state: Any) -> Any:
        self.desk.activate()
        return _DONE

    def on_deactivate(self, state: Any) -> Any:
        self.desk.deactivate()
        self._watches.tick()
        return _DONE

    def on_cleanup(self, state: Any) -> Any:
        self.stop()
        self.wait_until_freed()
        return _DONE

    on_shutdown = on_error = on_cleanup

    def stop(self) -> None:
        """Answer whatever is waiting, blind the watches, and start to free the model."""
        self.desk.deactivate()
        self.desk.model.unload()
        self.desk.forget()
        self._watches.reset()

    def wait_until_freed(self) -> bool:
        freed = self._worker.wait(FREE_TIMEOUT)
        if not freed:
            logger.warning('The model has not stopped after %.0f s.', FREE_TIMEOUT)
        return freed

    def close(self) -> None:
        self._worker.stop()
        self._inlet.action.destroy()
        self.destroy_node()

    def _tick(self) -> None:
        self.desk.now()  # Notices a jump before anything acts on the time.
        self.desk.dispatcher.expire()
        for subscriber in self._subscribers:
            subscriber.follow(self.desk.settings.camera[subscriber.camera.name].reliability)
        self._watches.tick()
        self._captions.tick()
        self._diagnostics.tick()

    def _on_time_jump(self) -> None:
        self.desk.forget()
        self._captions.reset()
        self._post(self._watches.reset)  # Later: a watch may be what is reading the clock.

    def _post(self, call: Callable[[], object]) -> None:
        """Have the executor make a call, from any thread. Its own tasks run in no set order."""
        self._posted.append(call)
        self._doorbell.trigger()

    def _run_posted(self) -> None:
        try:
            for _ in range(len(self._posted)):
                self._posted.popleft()()
        finally:
            if self._posted:
                self._doorbell.trigger()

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
