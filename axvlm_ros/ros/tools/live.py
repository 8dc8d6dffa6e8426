"""`axvlm test --live`: answers from a real node, fed one recorded frame at a time over DDS."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from typing import Any

from rclpy.duration import Duration
from sensor_msgs.msg import RegionOfInterest

from axvlm_ros.dispatch import Query, Settings
from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.engine import Answer, Stamp
from axvlm_ros.errors import BadFrameError, DeadlineError, Status
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import FrameTask
from axvlm_ros.replay.expectations import ExpectedThings
from axvlm_ros.replay.search.checks import FindTask
from axvlm_ros.replay.search.crops import with_crops
from axvlm_ros.ros.tools.client import Client, connect
from axvlm_ros.ros.tools.image_messages import ros_message
from axvlm_ros.ros.tools.processes import isolate, running_node

_HOUR = 3600.0
_TRIES = 40
_NO_POSITIONS = Findings(
    Status.BAD_REQUEST,
    "--live sends no depth or TF, so it cannot check 'near'. Run without --live.",
)


def answer_live(
    bindings: Collection[CameraBinding], tasks: Iterable[FrameTask], settings: Settings
) -> Generator[list[Answer], None, None]:
    if bindings:
        with _live_cameras(bindings, settings) as cameras:
            for task in tasks:
                yield cameras[task.binding].answers(task)


@with_crops
def find_live(
    tasks: Sequence[FindTask], settings: Settings
) -> Generator[list[Findings], None, None]:
    """A request has no least score, so the node gets the lowest, and each check applies its own."""
    lowest = min(expected.min_score for task in tasks for expected in task.waiting)
    settings = replace(settings, finder_min_score=lowest)
    with _live_cameras({task.binding for task in tasks}, settings) as cameras:
        for task in tasks:
            yield cameras[task.binding].findings(task)


@contextmanager
def _live_cameras(
    bindings: Collection[CameraBinding], settings: Settings
) -> Iterator[dict[CameraBinding, '_Camera']]:
    """Start a node of our own, on this host only, with a camera for each of `bindings`."""
    names = {binding: f'bag{number}' for number, binding in enumerate(bindings)}
    isolate()
    with running_node(_parameters(settings, names)) as node, connect(check=node.check) as client:
        cameras = {binding: _Camera(client, name) for binding, name in names.items()}
        client.wait_until_ready()
        yield cameras


class _Camera:
    """Each frame gets a stamp of its own, which proves that an answer is about that frame."""

    def __init__(self, client: Client, name: str) -> None:
        self._client = client
        self._name = name
        self._publisher: Any = None
        self._count = 0

    def answers(self, task: FrameTask) -> list[Answer]:
        try:
            scene = task.scene()
        except BadFrameError as error:
            return task.failed(error)
        message = self._show(task.frame)
        answers = (self._ask(message, **_fields(query)) for query in task.queries)
        return [replace(answer, header=scene.header, camera=scene.camera) for answer in answers]

    def findings(self, task: FindTask) -> list[Findings]:
        frame = task.frame()
        try:
            frame.message()
        except BadFrameError as error:
            return task.failed(error)
        # A reply with no sightings has no stamp. This is refused with one, and uses no model.
        outside = RegionOfInterest(x_offset=2**31, width=1, height=1)
        self._ask(self._show(frame), roi=outside)
        return [_NO_POSITIONS if each.near else self._find(each) for each in task.waiting]

    def _find(self, expected: ExpectedThings) -> Findings:
        findings = self._client.find(wait=_HOUR, camera=self._name, things=list(expected.things))
        kept = tuple(each for each in findings.sightings if each.score >= expected.min_score)
        return replace(findings, sightings=kept)

    def _show(self, frame: BagFrame) -> Any:
        self._count += 1
        message = ros_message(frame.message())
        message.header.stamp.sec, message.header.stamp.nanosec = self._count, 0
        if not self._publisher:
            node = self._client.node
            self._publisher = node.create_publisher(type(message), _topic(self._name), 1)
        self._send(message)
        return message

    def _send(self, message: Any) -> None:
        self._client.wait_for(self._publisher.get_subscription_count, 'the node to subscribe')
        self._publisher.publish(message)
        self._publisher.wait_for_all_acked(Duration(seconds=10))

    def _ask(self, message: Any, **fields: Any) -> Answer:
        for _ in range(_TRIES):
            answer = self._client.ask(wait=_HOUR, camera=self._name, **fields)
            if answer.header.stamp == Stamp(self._count) or answer.status is Status.MODEL_ERROR:
                return answer
            self._client.pause(0.25)
            self._send(message)
        raise DeadlineError(
            f'The node did not take a frame in {_TRIES} tries. {answer.error} '
            'Check that DDS works on this host with: axvlm demo'
        )


def _fields(query: Query) -> dict[str, Any]:
    return {
        'question': query.question,
        'yes_no': query.yes_no,
        'choices': list(query.choices),
        'max_tokens': query.max_tokens,
        'json_schema': query.json_schema,
        'roi': RegionOfInterest(**asdict(query.roi)),
    }


def _topic(name: str) -> str:
    return f'/{name}/image'


def _parameters(settings: Settings, names: dict[CameraBinding, str]) -> dict[str, Any]:
    """The user's parameters, less whatever would run on a clock or depend on this host's speed."""
    given = {name: value for name, (_, value) in settings.table().items()}
    values = {name: v for name, v in given.items() if not name.startswith(('camera.', 'watch.'))}
    values |= {'cameras': list(names.values()), 'watches': [], 'caption_period': 0.0}
    values |= {'autostart': True, 'max_frame_age': 24 * _HOUR, 'timeout': _HOUR}
    values['scene_reuse'] = 0.0  # No answer may depend on the frames before it.
    values['recall.path'] = ''  # A test must not touch the robot's memory.
    for binding, name in names.items():
        parameters = {'topic': _topic(name), **binding.parameters}
        values |= {f'camera.{name}.{key}': value for key, value in parameters.items()}
    return values
