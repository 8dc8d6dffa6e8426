"""A test harness: the cameras, clients and subscribers around a `vlm_node` process."""

import itertools
import sys
from array import array
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from tempfile import NamedTemporaryFile

from axvlm_interfaces.action import AskStream
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from PIL import Image as Pillow
from rcl_interfaces.msg import ParameterEvent
from rcl_interfaces.srv import SetParameters
from rclpy.action import ActionClient
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, RegionOfInterest

from axvlm_ros import Status
from axvlm_ros.ros.qos import DEEP, LATCHED
from axvlm_ros.ros.tools.client import connect
from axvlm_ros.ros.tools.processes import isolate, running_node
from test.conftest import SMALL_MODEL

# Real weights, but too small a picture to see much in: for tests that don't mind what it says.
LOW_RESOLUTION = {'model': SMALL_MODEL, 'cpu.resolution': 128}
# An answer that cannot end before it is stopped.
ENDLESS_JSON = {'json_schema': '{"type": "array", "minItems": 5000}', 'max_tokens': 5000}
_frame_ids = itertools.count()


def image(picture, frame_id='', sec=0):
    height, width = picture.shape[:2]
    message = Image(height=height, width=width, encoding='rgb8', step=3 * width)
    message.data = array('B', picture.tobytes())
    message.header.frame_id, message.header.stamp.sec = frame_id, sec
    return message


def jpeg(picture):
    file = BytesIO()
    Pillow.fromarray(picture).save(file, 'JPEG', quality=95)
    return CompressedImage(format='jpeg', data=array('B', file.getvalue()))


class Camera:
    """Publishes its `message` ten times a second, whenever the robot waits for anything."""

    def __init__(self, robot, topic, name, kind, reliable):
        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self.publisher = robot.node.create_publisher(
            kind, topic, QoSProfile(depth=10, reliability=policy)
        )
        self.message = None
        self._robot, self._name, self._kind = robot, name, kind
        self._timer = robot.node.create_timer(0.1, self._publish)

    def show(self, picture):
        """Publish `picture` from now on, and return once the node has it."""
        return self.send((image if self._kind is Image else jpeg)(picture))

    def send(self, message):
        """Publish `message` from now on, and return once the node has it."""
        self.message = message
        self._deliver(message)
        return self

    def send_last(self, *messages):
        """Publish each once and go silent; on return, no frame is still on its way."""
        # The node drops what is on its way when it subscribes anew.
        self._robot.wait_for(lambda: self.subscriptions() == ['RELIABLE'], 'a subscription')
        self.send(messages[0]).stop()
        for message in messages:
            self._deliver(message)

    def subscriptions(self):
        """The reliability of each subscription to its topic."""
        found = self._robot.node.get_subscriptions_info_by_topic(self.publisher.topic_name)
        return [each.qos_profile.reliability.name for each in found]

    def stop(self):
        """Go silent, but stay on the graph."""
        self.message = None

    def close(self):
        if self._timer:
            self._robot.node.destroy_timer(self._timer)
            self._robot.node.destroy_publisher(self.publisher)
            self._timer = None

    def _deliver(self, message):
        message.header.frame_id = frame_id = f'frame{next(_frame_ids)}'
        self.publisher.publish(message)
        self._robot.wait_for(
            lambda: self._robot.probe(self._name).header.frame_id == frame_id, 'a frame'
        )

    def _publish(self):
        if self.message:
            self.publisher.publish(self.message)


class Robot:
    def __init__(self, client, child, log, node_name):
        self.node, self.process, self.node_name = client.node, child.process, node_name
        self.ask, self.call, self.pause = client.ask, client.call, client.pause
        self.find, self.recall = client.find, client.recall
        self.wait_for, self.wait_until_ready = client.wait_for, client.wait_until_ready
        self.cleanup = ExitStack()
        self.expects_exit = False
        self._log, self._clients, self._action = log, {}, None

    @property
    def log(self):
        return Path(self._log.name).read_text()

    def camera(self, topic='image', *, name='', compressed=False, reliable=True):
        camera = Camera(self, topic, name, CompressedImage if compressed else Image, reliable)
        self.cleanup.callback(camera.close)
        return camera

    def probe(self, camera=''):
        """Ask about an ROI outside the frame: the refusal has its header, and runs no model."""
        outside = RegionOfInterest(x_offset=10**6, width=1, height=1)
        return self.ask(camera=camera, roi=outside)

    def wait_for_status(self, status: Status, camera=''):
        self.wait_for(lambda: self.probe(camera).status is status, status.name)

    def subscribe(self, kind, topic, qos=100):
        """A list that gets every later message of a topic, given relative to the node."""
        topic = topic if topic.startswith('/') else f'{self.node_name}/{topic}'
        received = []
        subscription = self.node.create_subscription(kind, topic, received.append, qos)
        self.cleanup.callback(self.node.destroy_subscription, subscription)
        self.wait_until_discovered()
        return received

    def latched(self, kind, topic):
        """The value that a subscriber gets if it joins now."""
        with self._subscribed(kind, f'{self.node_name}/{topic}', LATCHED) as received:
            self.wait_for(lambda: received, f'the latched value of {topic}')
            return received[-1].data

    def wait_until_discovered(self):
        """Return once the node has matched every subscription and client made so far.

        No call tells that. But DDS announces readers in order, so a message that reaches a newer
        one proves it.
        """
        self.node_time()

    def node_time(self):
        """Whole seconds on the node's clock: the stamp of a parameter event that this provokes."""
        with self._subscribed(ParameterEvent, '/parameter_events', 10) as events:

            def stamps():
                return [event.stamp.sec for event in events if event.node == self.node_name]

            self.wait_for(lambda: self.set('seed', -1) and stamps(), 'a parameter event')
            return stamps()[-1]

    def start_goal(self, **fields):
        """The accepted goal of `~/ask_stream`, and the list that its feedback fills."""
        if not self._action:
            self._action = ActionClient(self.node, AskStream, f'{self.node_name}/ask_stream')
            self.wait_for(self._action.server_is_ready, 'the action')
            self.wait_until_discovered()
        feedback = []
        sent = self._action.send_goal_async(
            AskStream.Goal(**fields), lambda message: feedback.append(message.feedback)
        )
        self.wait_for(sent.done, 'the goal to be accepted')
        assert sent.result().accepted
        return sent.result(), feedback

    def start_generating(self, **fields):
        """A goal whose first piece of text has come."""
        goal, feedback = self.start_goal(**fields)
        self.wait_for(lambda: feedback, 'generation to start', timeout=300)
        return goal

    def result_of(self, goal):
        """The goal's status, and its answer."""
        result = goal.get_result_async()
        self.wait_for(result.done, 'the result')
        return result.result().status, result.result().result.answer

    def client(self, kind, name):
        if name not in self._clients:
            service = name if name.startswith('/') else f'{self.node_name}/{name}'
            self._clients[name] = self.node.create_client(kind, service, qos_profile=DEEP)
            self.wait_for(self._clients[name].service_is_ready, service)
        return self._clients[name]

    def set(self, name, value):
        request = SetParameters.Request(
            parameters=[Parameter(name, value=value).to_parameter_msg()]
        )
        return self.call(self.client(SetParameters, 'set_parameters'), request).results[0]

    def override(self, name, value, default):
        """Set a parameter until the test ends."""
        assert self.set(name, value).successful
        self.cleanup.callback(self.set, name, default)

    def transition(self, label):
        number = getattr(Transition, f'TRANSITION_{label.upper()}')
        request = ChangeState.Request(transition=Transition(id=number))
        return self.call(self.client(ChangeState, 'change_state'), request).success

    def diagnostic(self, component, containing=''):
        """The next status of `component` whose message holds `containing`."""
        with self._subscribed(DiagnosticArray, '/diagnostics', 100) as received:

            def found():
                statuses = (status for array in received for status in array.status)
                return [
                    s
                    for s in statuses
                    if s.name.endswith(f': {component}') and containing in s.message
                ]

            self.wait_for(found, f'a diagnostic of {component} with {containing!r}')
            return found()[0]

    def close(self):
        if self._action:
            self._action.destroy()

    @contextmanager
    def _subscribed(self, kind, topic, qos):
        received = []
        subscription = self.node.create_subscription(kind, topic, received.append, qos)
        try:
            yield received
        finally:
            self.node.destroy_subscription(subscription)


@contextmanager
def start_robot(parameters, *ros_args, node_name='/vlm', ready=True, module='axvlm_ros.ros'):
    """A node in a process and a DDS domain of its own; it inherits `os.environ`."""
    domain = isolate()
    with (
        NamedTemporaryFile() as log,
        running_node(parameters, *ros_args, log=log, module=module) as child,
        connect(
            node_name, domain=domain, check=lambda: robot.expects_exit or child.check()
        ) as client,
    ):
        robot = Robot(client, child, log, node_name)
        try:
            if ready:
                robot.wait_until_ready()
            yield robot
            assert 'A callback failed' not in robot.log
        finally:
            robot.close()
            print(robot.log, file=sys.stderr)
