"""Asking a running node without waiting for it. Each request ends with exactly one reply."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from axvlm_interfaces.action import AskStream
from axvlm_interfaces.srv import Find, Recall
from rclpy.action import ActionClient
from sensor_msgs.msg import RegionOfInterest

from axvlm_ros.dispatch import Query
from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.findings_job import OnFindings
from axvlm_ros.engine import Answer
from axvlm_ros.errors import NotReadyError
from axvlm_ros.ros.messages import to_answer
from axvlm_ros.ros.qos import DEEP
from axvlm_ros.ros.sightings import to_findings
from axvlm_ros.ros.text import escape_ros_string
from axvlm_ros.ros.tools.remote_node import RemoteNode

_MARGIN = 10.0  # Seconds for a reply to arrive, after the node's own timeout.


class Goal:
    """A question under way. A cancel may come before the node has accepted it."""

    def __init__(self) -> None:
        self._handle: Any = None
        self._is_canceled = False

    def cancel(self) -> None:
        self._is_canceled = True
        if self._handle:
            self._handle.cancel_goal_async()

    def accept(self, handle: Any) -> None:
        self._handle = handle
        if self._is_canceled:
            self.cancel()


class RemoteRequests:
    def __init__(self, node: Any, remote: RemoteNode) -> None:
        self._remote = remote
        self._calls = remote.calls
        self._ask = ActionClient(
            node,
            AskStream,
            f'{remote.name}/ask_stream',
            goal_service_qos_profile=DEEP,
            result_service_qos_profile=DEEP,
        )
        self._find = node.create_client(Find, f'{remote.name}/find', qos_profile=DEEP)
        self._recall = node.create_client(Recall, f'{remote.name}/recall', qos_profile=DEEP)

    def ask(
        self, query: Query, on_text: Callable[[str], object], on_done: Callable[[Answer], object]
    ) -> Goal:
        """`on_text` gets the whole text so far."""
        goal, timeout = Goal(), self._timeout()

        def on_failure(why: str) -> None:
            on_done(Answer.failed(NotReadyError(why), query.question, query.camera))

        def on_accepted(handle: Any) -> None:
            goal.accept(handle)
            self._calls.follow(handle.get_result_async(), timeout, on_result, on_failure)

        def on_result(reply: Any) -> None:
            on_done(to_answer(reply.result.answer))

        sent = self._ask.send_goal_async(_to_goal(query), lambda m: on_text(m.feedback.text))
        self._calls.follow(sent, _MARGIN, on_accepted, on_failure)
        return goal

    def find(self, things: Sequence[str], camera: str, on_done: OnFindings) -> None:
        request = Find.Request(things=[escape_ros_string(each) for each in things], camera=camera)
        self._search(self._find, request, on_done)

    def recall(self, thing: str, on_done: OnFindings) -> None:
        self._search(self._recall, Recall.Request(thing=escape_ros_string(thing)), on_done)

    def close(self) -> None:
        self._ask.destroy()

    def _search(self, client: Any, request: Any, on_done: OnFindings) -> None:
        self._calls.start(
            client,
            request,
            self._timeout(),
            lambda reply: on_done(to_findings(reply)),
            lambda why: on_done(Findings.failed(NotReadyError(why))),
        )

    def _timeout(self) -> float:
        return self._remote.require_settings().timeout + _MARGIN


def _to_goal(query: Query) -> Any:
    return AskStream.Goal(
        question=escape_ros_string(query.question),
        camera=query.camera,
        yes_no=query.yes_no,
        choices=[escape_ros_string(choice) for choice in query.choices],
        roi=RegionOfInterest(**asdict(query.roi)),
    )
