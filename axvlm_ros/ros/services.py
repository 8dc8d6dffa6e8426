"""The ways to ask: four services, an action and topics."""

from functools import partial
from typing import Any

from axvlm_interfaces.action import AskStream
from axvlm_interfaces.srv import Ask, Find, Recall
from rclpy.action import CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.clock import Clock
from rclpy.node import Node
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from axvlm_ros.dispatch import Query
from axvlm_ros.dispatch.ask_job import AskJob
from axvlm_ros.dispatch.finding import FindQuery
from axvlm_ros.dispatch.listener import Requester
from axvlm_ros.dispatch.recall_job import RecallQuery
from axvlm_ros.dispatch.runtime import Runtime
from axvlm_ros.engine import Answer
from axvlm_ros.ros.action_server import AskStreamServer
from axvlm_ros.ros.messages import field_values, to_message, to_query
from axvlm_ros.ros.qos import DEEP, events
from axvlm_ros.ros.qos_overrides import overridden
from axvlm_ros.ros.sightings import fill_response
from axvlm_ros.ros.text import escape_ros_string


class _OnWallTime:
    """The node with the system's clock. On a paused or looping one, goals would never expire."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._clock = Clock()

    def get_clock(self) -> Any:
        return self._clock

    def __getattr__(self, name: str) -> Any:
        return getattr(self._node, name)


class _Reply(Requester):
    """Lets a coroutine wait for the answer."""

    def __init__(self, route: str) -> None:
        super().__init__(route)
        self._future = Future()

    def on_answer(self, answer: Answer) -> None:
        self._future.set_result(answer)

    async def answer(self) -> Answer:
        answer: Answer = await self._future
        return answer


class _GoalReply(_Reply):
    """Also sends the text so far as an action's feedback."""

    wants_pieces = True

    def __init__(self, goal: Any) -> None:
        super().__init__('ask_stream')
        self._goal = goal
        self._text = ''

    def on_piece(self, piece: str) -> None:
        piece = escape_ros_string(piece)
        self._text += piece
        self._goal.publish_feedback(AskStream.Feedback(piece=piece, text=self._text))


class Services:
    """Its callbacks are coroutines, so the executor goes on while they wait for the worker."""

    def __init__(self, node: Node, runtime: Runtime) -> None:
        self._runtime = runtime
        self._jobs_by_goal: dict[bytes, AskJob] = {}
        group = ReentrantCallbackGroup()
        for kind, name, callback in (
            (Ask, '~/ask', self._on_ask),
            (Trigger, '~/describe', self._on_describe),
            (Find, '~/find', self._on_find),
            (Recall, '~/recall', self._on_recall),
        ):
            node.create_service(kind, name, callback, qos_profile=DEEP, callback_group=group)
        no_events = events.SubscriptionEventCallbacks(use_default_callbacks=False)
        topics = {'': '~/question', **{name: f'~/question/{name}' for name in runtime.cameras}}
        for camera, topic in topics.items():
            qos = overridden(node, 'subscription', topic, 100)
            on_question = partial(self._on_question, camera)
            node.create_subscription(String, topic, on_question, qos, event_callbacks=no_events)
        self.action = AskStreamServer(
            _OnWallTime(node),
            '~/ask_stream',
            self._on_goal,
            callback_group=group,
            cancel_callback=self._on_cancel,
            goal_service_qos_profile=DEEP,
            result_service_qos_profile=DEEP,
            cancel_service_qos_profile=DEEP,
            feedback_pub_qos_profile=DEEP,
        )

    async def _on_ask(self, request: Any, response: Any) -> Any:
        reply = _Reply('ask')
        self._runtime.ask([to_query(request)], reply)
        response.answer = to_message(await reply.answer())
        return response

    async def _on_describe(self, request: Any, response: Any) -> Any:
        reply = _Reply('describe')
        self._runtime.ask([Query()], reply)
        answer = await reply.answer()
        response.success, response.message = (
            answer.ok,
            escape_ros_string(answer.error or answer.text),
        )
        return response

    async def _on_find(self, request: Any, response: Any) -> Any:
        findings = Future()
        self._runtime.find(FindQuery(**field_values(request, FindQuery)), findings.set_result)
        return fill_response(response, await findings)

    async def _on_recall(self, request: Any, response: Any) -> Any:
        findings = Future()
        self._runtime.recall(RecallQuery(**field_values(request, RecallQuery)), findings.set_result)
        return fill_response(response, await findings)

    def _on_question(self, camera: str, question: Any) -> None:
        self._runtime.ask([Query(question.data, camera)], Requester('question'))

    async def _on_goal(self, goal: Any) -> Any:
        reply, goal_id = _GoalReply(goal), bytes(goal.goal_id.uuid)
        self._jobs_by_goal[goal_id] = self._runtime.ask([to_query(goal.request)], reply)
        if goal.is_cancel_requested:  # The cancel overtook this callback.
            self._on_cancel(goal)
        answer = await reply.answer()
        del self._jobs_by_goal[goal_id]
        if answer.ok:
            goal.succeed()
        elif goal.is_cancel_requested:
            goal.canceled()
        else:
            goal.abort()
        return AskStream.Result(answer=to_message(answer))

    def _on_cancel(self, goal: Any) -> Any:
        if job := self._jobs_by_goal.get(bytes(goal.goal_id.uuid)):
            self._runtime.cancel(job)
        return CancelResponse.ACCEPT
