"""`axvlm test --live`: answers from a real node, fed one recorded frame at a time over DDS."""

from collections.abc import Collection, Generator, Iterable
from dataclasses import replace
from typing import Any

from rclpy.duration import Duration
from rclpy.serialization import deserialize_message

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.engine import Answer, Stamp
from axvlm_ros.errors import BadFrameError, DeadlineError, Status
from axvlm_ros.replay.bags.storage import COMPRESSED_IMAGE
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import FrameTask
from axvlm_ros.ros.tools.client import Client, connect
from axvlm_ros.ros.tools.player import MESSAGE_TYPES
from axvlm_ros.ros.tools.processes import isolate, running_node

_HOUR = 3600.0
_TRIES = 40


def answer_live(
    bindings: Collection[CameraBinding], tasks: Iterable[FrameTask], settings: Settings
) -> Generator[list[Answer], None, None]:
    """Start a node of our own, on this host only, with a camera for each of `bindings`."""
    names = {binding: f'bag{number}' for number, binding in enumerate(bindings)}
    if not names:
        return
    isolate()
    with running_node(_parameters(settings, names)) as node, connect(check=node.check) as client:
        cameras = {binding: _Camera(client, name, binding) for binding, name in names.items()}
        client.wait_until_ready()
        for task in tasks:
            yield cameras[task.binding].answers(task)


class _Camera:
    """Each frame gets a stamp of its own, which proves that an answer is about that frame."""

    def __init__(self, client: Client, name: str, binding: CameraBinding) -> None:
        self._client = client
        self._name = name
        self._type = MESSAGE_TYPES[binding.message_type]
        self._publisher = client.node.create_publisher(self._type, _topic(name, binding), 1)
        self._count = 0

    def answers(self, task: FrameTask) -> list[Answer]:
        try:
            scene = task.scene()
        except BadFrameError as error:
            return task.failed(error)
        self._count += 1
        message = deserialize_message(task.frame.cdr, self._type)
        message.header.stamp.sec, message.header.stamp.nanosec = self._count, 0
        self._send(message)
        return [
            replace(self._ask(query, message), header=scene.header, camera=scene.camera)
            for query in task.queries
        ]

    def _send(self, message: Any) -> None:
        self._client.wait_for(self._publisher.get_subscription_count, 'the node to subscribe')
        self._publisher.publish(message)
        self._publisher.wait_for_all_acked(Duration(seconds=10))

    def _ask(self, query: Query, message: Any) -> Answer:
        for _ in range(_TRIES):
            answer = self._client.ask(
                wait=_HOUR,
                camera=self._name,
                question=query.question,
                yes_no=query.yes_no,
                choices=list(query.choices),
                max_tokens=query.max_tokens,
            )
            if answer.header.stamp == Stamp(self._count) or answer.status is Status.MODEL_ERROR:
                return answer
            self._client.pause(0.25)
            self._send(message)
        raise DeadlineError(
            f'The node did not take a frame in {_TRIES} tries. {answer.error} '
            'Check that DDS works on this host with: axvlm demo'
        )


def _topic(name: str, binding: CameraBinding) -> str:
    return f'/{name}/image' + '/compressed' * (binding.message_type == COMPRESSED_IMAGE)


def _parameters(settings: Settings, names: dict[CameraBinding, str]) -> dict[str, Any]:
    """The user's parameters, less whatever would run on a clock or depend on this host's speed."""
    given = {name: value for name, (_, value) in settings.table().items()}
    values = {name: v for name, v in given.items() if not name.startswith(('camera.', 'watch.'))}
    values |= {'cameras': list(names.values()), 'watches': [], 'caption_period': 0.0}
    values |= {'autostart': True, 'max_frame_age': 24 * _HOUR, 'timeout': _HOUR}
    for binding, name in names.items():
        values |= {
            f'camera.{name}.topic': _topic(name, binding),
            f'camera.{name}.rotate': binding.rotate,
            f'camera.{name}.detect_blind': binding.detect_blind,
        }
    return values
