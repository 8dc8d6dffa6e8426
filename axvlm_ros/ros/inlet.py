"""The ways to ask: two services, an action and a topic."""

from typing import Any

from axvlm_interfaces.action import AskStream
from axvlm_interfaces.srv import Ask
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from axvlm_ros.dispatch import Query
from axvlm_ros.dispatch.desk import Desk
from axvlm_ros.dispatch.dispatcher import Job
from axvlm_ros.engine import Answer
from axvlm_ros.ros.messages import to_message, to_query
from axvlm_ros.ros.qos import DEEP, events
from axvlm_ros.ros.text import sendable

_RESULT_LIFETIME = 30  # Seconds. Every goal still kept is listed in each status message.


class _OnWallTime:
    """The node with the system's clock. On a paused or looping one, goals would never expire."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clock = Clock()

    def get_clock(self) -> Any:
        return self._clock

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)


class Inlet:
    """Its callbacks are coroutines, so the executor goes on while they wait for the worker."""

    def __init__(self, node: Node, desk: Desk) -> None:
        self._desk = desk
        self._jobs: dict[bytes, Job[Any]] = {}
        group = ReentrantCallbackGroup()
        node.create_service(Ask, '~/ask', self._ask, qos_profile=DEEP, callback_group=group)
        node.create_service(
            Trigger, '~/describe', self._describe, qos_profile=DEEP, callback_group=group
        )
        no_events = events.SubscriptionEventCallbacks(use_default_callbacks=False)
        node.create_subscription(String, '~/question', self._hear, 100, event_callbacks=no_events)
        self.action = ActionServer(
            _OnWallTime(node),
            AskStream,
            '~/ask_stream',
            self._stream,
            callback_group=group,
            cancel_callback=self._cancel,
            goal_service_qos_profile=DEEP,
            result_service_qos_profile=DEEP,
            cancel_service_qos_profile=DEEP,
            feedback_pub_qos_profile=DEEP,
            result_timeout=_RESULT_LIFETIME,
        )

    async def _answer(self, query: Query) -> Answer:
        reply = Future()
        self._desk.ask(query, reply.set_result)
        answer: Answer = await reply
        return answer

    async def _ask(self, request: Any, response: Any) -> Any:
        response.answer = to_message(await self._answer(to_query(request)))
        return response

    async def _describe(self, request: Any, response: Any) -> Any:
        answer = await self._answer(Query())
        response.success, response.message = answer.ok, sendable(answer.error or answer.text)
        return response

    def _hear(self, question: Any) -> None:
        self._desk.ask(Query(question.data))

    async def _stream(self, goal: Any) -> Any:
        reply, text, goal_id = Future(), '', bytes(goal.goal_id.uuid)

        def give_feedback(piece: str) -> None:
            nonlocal text
            piece = sendable(piece)
            text += piece
            goal.publish_feedback(AskStream.Feedback(piece=piece, text=text))

        self._jobs[goal_id] = self._desk.ask(
            to_query(goal.request), reply.set_result, give_feedback
        )
        if goal.is_cancel_requested:  # The cancel overtook this callback.
            self._cancel(goal)
        answer = await reply
        del self._jobs[goal_id]
        if answer.ok:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return AskStream.Result(answer=to_message(answer))

    def _cancel(self, goal: Any) -> Any:
        if job := self._jobs.get(bytes(goal.goal_id.uuid)):
            self._desk.cancel(job)
        return CancelResponse.ACCEPT
