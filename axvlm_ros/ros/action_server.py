"""rclpy's action server, with results that outlive their goals and are never empty."""

from collections.abc import Awaitable, Callable
from functools import partial
from time import monotonic
from typing import Any

from action_msgs.msg import GoalStatus
from axvlm_interfaces import msg
from axvlm_interfaces.action import AskStream
from rclpy.action import ActionServer
from rclpy.serialization import deserialize_message, serialize_message
from rclpy.task import Future

from axvlm_ros.dispatch.answering import as_vlm_error
from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.ros.results import LIFETIME, Results
from axvlm_ros.ros.text import escape_ros_string

# Seconds that rcl keeps a goal, with its pictures and its entry in every status message.
_GOAL_LIFETIME = 2
FETCH_DELAY = 3.0  # Seconds after a goal's end in which its client is expected to fetch.

_Execute = Callable[[Any], Awaitable[Any]]


class AskStreamServer(ActionServer):
    """rclpy can count a result's lifetime from the goal's acceptance, so a long goal's is gone as
    it ends. It then sends an empty result, whose status of 0 reads as OK.
    """

    def __init__(self, node: Any, name: str, execute: _Execute, **options: Any) -> None:
        self._results = Results()
        self._unfetched: dict[bytes, float] = {}  # When each goal ended; infinity while it runs.
        super().__init__(
            node,
            AskStream,
            name,
            partial(self._execute_and_keep, execute),
            handle_accepted_callback=self._on_accepted,
            result_timeout=_GOAL_LIFETIME,
            **options,
        )

    def expects_a_fetch(self) -> bool:
        """Whether a client may be about to ask for a result."""
        self._forget_absent_clients()
        return bool(self._unfetched)

    def _forget_absent_clients(self) -> None:
        oldest = monotonic() - FETCH_DELAY
        self._unfetched = {goal: ended for goal, ended in self._unfetched.items() if ended > oldest}

    def _on_accepted(self, goal: Any) -> None:
        self._forget_absent_clients()
        self._unfetched[bytes(goal.goal_id.uuid)] = float('inf')
        goal.execute()

    async def _execute_and_keep(self, execute: _Execute, goal: Any) -> Any:
        try:
            result = await execute(goal)
        except Exception as error:
            result = AskStream.Result(answer=_failure(as_vlm_error(error)))
            if goal.is_active:
                goal.abort()
        goal_id = bytes(goal.goal_id.uuid)
        self._results.add(goal_id, goal.status, serialize_message(result.answer))
        if goal_id in self._unfetched:
            self._unfetched[goal_id] = monotonic()
        return result

    async def _execute_get_result_request(self, header_and_request: tuple[Any, Any]) -> None:
        """This overrides a private method, which is the same from Humble to Kilted."""
        header, request = header_and_request
        goal_id = bytes(request.goal_id.uuid)
        self._unfetched.pop(goal_id, None)
        if goal_id in self._goal_handles:
            await super()._execute_get_result_request(header_and_request)
        else:
            response = Future()
            response.set_result(self._kept_response(goal_id))
            self._send_result_response(header, response)

    def _kept_response(self, goal_id: bytes) -> Any:
        if kept := self._results.get(goal_id):
            status, answer = kept.goal_status, deserialize_message(kept.answer, msg.Answer)
        else:
            error = BadRequestError(
                f'The goal {goal_id.hex()} is unknown, or its result has expired. '
                f"Ask for a result within {LIFETIME:g} s of the goal's end."
            )
            status, answer = GoalStatus.STATUS_UNKNOWN, _failure(error)
        result = AskStream.Result(answer=answer)
        return AskStream.Impl.GetResultService.Response(status=status, result=result)


def _failure(error: VlmError) -> Any:
    return msg.Answer(status=int(error.status), error=escape_ros_string(str(error)))
