"""A blocking client of a running node, for `vlm_wait`, the demo and live tests."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from time import monotonic
from typing import Any

import rclpy
from axvlm_interfaces.srv import Ask, Find, Recall
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.context import Context
from rclpy.exceptions import NameValidationException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_full_topic_name import validate_full_topic_name
from std_msgs.msg import Bool

from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.model_slot import RETRYING, WILL_RETRY
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, DeadlineError, ModelError
from axvlm_ros.ros.diagnostics import diagnostics_topic, status_name
from axvlm_ros.ros.messages import to_answer
from axvlm_ros.ros.qos import DEEP, LATCHED
from axvlm_ros.ros.sightings import to_findings


class Client:
    """`check` is called during every wait; it raises to end the wait, as when the node has died."""

    def __init__(self, node: Any, server: str, check: Callable[[], object]) -> None:
        self.node = node
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._server = server
        self.check = check
        self._ask = node.create_client(Ask, f'{server}/ask', qos_profile=DEEP)
        self._find = node.create_client(Find, f'{server}/find', qos_profile=DEEP)
        self._recall = node.create_client(Recall, f'{server}/recall', qos_profile=DEEP)

    def wait_for(self, condition: Callable[[], object], what: str, timeout: float = 60.0) -> None:
        """Spin until `condition` holds."""
        deadline = monotonic() + timeout
        while not condition():
            self.check()
            if monotonic() > deadline:
                raise DeadlineError(f'Waited {timeout:g} s for {what}. Is the node running?')
            self.spin_once(0.02)

    def spin_once(self, timeout: float) -> None:
        self._executor.spin_once(timeout_sec=timeout)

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

    def find(self, *, wait: float = 600.0, **fields: Any) -> Findings:
        """Call `~/find` with the fields of its request."""
        return to_findings(self.call(self._find, Find.Request(**fields), wait))

    def recall(self, *, wait: float = 600.0, **fields: Any) -> Findings:
        """Call `~/recall` with the fields of its request."""
        return to_findings(self.call(self._recall, Recall.Request(**fields), wait))

    def wait_until_ready(self, patience: float = 0.0) -> None:
        """Return when `~/ready` is true, however long a load takes; raise if the model fails.

        Failures that the node retries are borne for `patience` seconds from the first.
        """
        with closing(_Readiness(self.node, self._server, patience)) as readiness:
            while not readiness.check():
                # This gives up on a node that never appears, or has gone.
                self.wait_for(self._ask.service_is_ready, f'the service {self._ask.srv_name}')
                self.check()
                self.spin_once(0.1)


class _Readiness:
    """Follows a node's `~/ready`, and its diagnostics, which alone tell of a load that failed."""

    def __init__(self, node: Any, server: str, patience: float) -> None:
        self._node = node
        self._patience = patience
        self._give_up_at = math.inf
        self._server = full_name(server)
        self._is_ready = False
        self._error = ''
        self._ready = node.create_subscription(Bool, f'{server}/ready', self._on_ready, LATCHED)
        self._diagnostics: Any = None

    def check(self) -> bool:
        """Whether the node is ready. Raise if its model has failed."""
        if self._error and not self._is_ready:
            raise ModelError(self._error)
        if not self._diagnostics and (topic := diagnostics_topic(self._node, self._server)):
            self._diagnostics = self._node.create_subscription(
                DiagnosticArray, topic, self._on_diagnostics, 10
            )
        return self._is_ready

    def close(self) -> None:
        for subscription in filter(None, (self._ready, self._diagnostics)):
            self._node.destroy_subscription(subscription)

    def _on_ready(self, message: Any) -> None:
        self._is_ready = message.data

    def _on_diagnostics(self, array: Any) -> None:
        for status in array.status:
            if status.name == status_name(self._server, 'model') and status.level == status.ERROR:
                self._on_failure(status.message)

    def _on_failure(self, message: str) -> None:
        self._give_up_at = min(self._give_up_at, monotonic() + self._patience)
        if message.endswith(RETRYING):  # This attempt may be a long download that works.
            return
        if not message.endswith(WILL_RETRY) or monotonic() >= self._give_up_at:
            self._error = message.removesuffix(WILL_RETRY).rstrip()


def full_name(server: str) -> str:
    """Such as /robot1/vlm. A client has no namespace, so the first slash may be left out."""
    name = '/' + server.strip('/')
    try:
        validate_full_topic_name(f'{name}/answer')
    except (NameValidationException, ValueError) as error:
        raise BadRequestError(
            f'{server[:80]!r} is no node name. Give one such as /vlm or /robot1/vlm.'
        ) from error
    return name


@contextmanager
def connect(
    server: str = '/vlm', *, domain: int | None = None, check: Callable[[], object] = lambda: None
) -> Iterator[Client]:
    """A client of the node called `server`, in a ROS context of its own."""
    server, context = full_name(server), Context()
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
