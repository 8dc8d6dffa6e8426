"""A blocking client of a running node, for the demo and for live tests."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import Any

import rclpy
from axvlm_interfaces.srv import Ask
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from axvlm_ros.engine import Answer
from axvlm_ros.errors import DeadlineError, ModelError, Status
from axvlm_ros.ros.messages import to_answer
from axvlm_ros.ros.qos import DEEP


class Client:
    """`check` is called during every wait; it raises to end the wait, as when the node has died."""

    def __init__(self, node: Any, server: str, check: Callable[[], object]) -> None:
        self.node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._check = check
        self._ask = node.create_client(Ask, f'{server}/ask', qos_profile=DEEP)

    def wait_for(self, condition: Callable[[], object], what: str, timeout: float = 60.0) -> None:
        """Spin until `condition` holds."""
        deadline = monotonic() + timeout
        while not condition():
            self._check()
            if monotonic() > deadline:
                raise DeadlineError(f'Waited {timeout:g} s for {what}. Is the node running?')
            self._executor.spin_once(timeout_sec=0.02)

    def pause(self, seconds: float) -> None:
        end = monotonic() + seconds
        self.wait_for(lambda: monotonic() >= end, 'a pause', timeout=seconds + 1)

    def call(self, client: Any, request: Any, timeout: float = 60.0) -> Any:
        """The reply of any service."""
        self.wait_for(client.service_is_ready, f'the service {client.srv_name}')
        reply = client.call_async(request)
        try:
            self.wait_for(reply.done, f'a reply from {client.srv_name}', timeout)
        finally:
            if not reply.done():
                client.remove_pending_request(reply)
        return reply.result()

    def ask(self, *, wait: float = 600.0, **fields: Any) -> Answer:
        """Call `~/ask` with the fields of its request."""
        return to_answer(self.call(self._ask, Ask.Request(**fields), wait).answer)

    def wait_until_ready(self) -> None:
        """Return when the model has loaded, however long that takes; raise if it fails to."""
        # Too short of data to decode, so it costs the model nothing.
        probe = Image(width=1, height=1, encoding='rgb8')
        while (answer := self.ask(images=[probe])).status is Status.NOT_READY:
            self.pause(0.1)
        if answer.status is Status.MODEL_ERROR:
            raise ModelError(answer.error)


@contextmanager
def connect(
    server: str = '/vlm', *, domain: int | None = None, check: Callable[[], object] = lambda: None
) -> Iterator[Client]:
    """A client of the node called `server`, in a ROS context of its own."""
    context = Context()
    rclpy.init(
        args=[], context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO
    )
    try:
        node = rclpy.create_node('axvlm_client', context=context, start_parameter_services=False)
        try:
            yield Client(node, server, check)
        finally:
            node.destroy_node()
    finally:
        context.try_shutdown()
