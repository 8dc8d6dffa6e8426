"""What is behind the page in its tests: cameras, a real node and a real `axvlm console`."""

import itertools
import re
import sys
import threading
from contextlib import ExitStack, contextmanager

import numpy as np
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import Image, RegionOfInterest

from axvlm_ros.ros.tools.client import connect
from axvlm_ros.ros.tools.processes import isolate, running, running_node
from test.pictures import BLUE, GREEN, RED, plain
from test.ros.colour_server import ColourServer
from test.ros.robot import image

QUARTERS = plain((200, 200, 200), 320, 240)
QUARTERS[:120, :160], QUARTERS[:120, 160:], QUARTERS[120:, 160:] = RED, GREEN, BLUE
ALL_RED, ALL_BLUE, COVERED = (plain(colour, 320, 240) for colour in (RED, BLUE, (2, 3, 2)))
CAMERAS = ('front', 'rear')


class Rig:
    """The rear camera lies on its side. Both go on while the browser is waited for."""

    def __init__(self, client, server, folder):
        self.client, self.server, self.folder = client, server, folder
        self.url = ''
        self.node_process, self.console_process = ExitStack(), ExitStack()
        self._port = '0'
        self._in_order = threading.Lock()
        self._frame_ids = itertools.count()
        self._messages = dict.fromkeys(CAMERAS)
        self._publishers = {name: client.node.create_publisher(Image, name, 10) for name in CAMERAS}

    def start_node(self, more=()):
        parameters = {
            'model': self.server.url,
            'cameras': CAMERAS,
            'camera.front.topic': 'front',
            'camera.rear.topic': 'rear',
            'camera.rear.rotate': 90,
            'recall.path': str(self.folder / 'seen.db'),
            'recall.period': 0.2,
            'watch_refresh': 1.0,
            'watches': ['standing'],
            'watch.standing.question': 'Is it red?',
            'watch.standing.period': 0.2,
        }
        node = running_node(parameters | dict(more), module='test.ros.node_with_colour_finder')
        self.node = self.node_process.enter_context(node).process

    def start_console(self):
        """On the port that it had before."""
        log = self.folder / 'console.log'
        command = [sys.executable, '-m', 'axvlm_ros.cli', 'console', '--port', self._port]
        with log.open('w') as file:
            console = running('The console', [*command, '--folder', self.folder / 'cases'], file)
            child = self.console_process.enter_context(console)
            self.console = child.process

        def address():
            child.check()
            return re.search(r'(http://127\.0\.0\.1:(\d+)\S*)\s', log.read_text())

        self.client.wait_for(address, 'the address of the console')
        self.url, self._port = address().groups()

    def show(self, upright, camera='front'):
        """Publish it from now on, and return once the node has it."""
        frame_id = f'frame{next(self._frame_ids)}'
        self._messages[camera] = image(np.rot90(upright, CAMERAS.index(camera)), frame_id)
        self._publish(camera)
        self.client.wait_for(lambda: self.probe(camera).header.frame_id == frame_id, 'a frame')

    def probe(self, camera='front', question=''):
        """Ask about an ROI outside the frame: the refusal has its header, and runs no model."""
        outside = RegionOfInterest(x_offset=10**6, width=1, height=1)
        return self.client.ask(camera=camera, question=question, roi=outside)

    def transition(self, label):
        service = self.client.node.create_client(ChangeState, '/vlm/change_state')
        request = ChangeState.Request(transition=Transition(label=label))
        assert self.client.call(service, request).success

    def set(self, values):
        """As another client of the node."""
        service = self.client.node.create_client(SetParameters, '/vlm/set_parameters')
        parameters = [Parameter(name, value=v).to_parameter_msg() for name, v in values.items()]
        reply = self.client.call(service, SetParameters.Request(parameters=parameters))
        assert all(result.successful for result in reply.results)

    def silence(self, camera):
        self._messages[camera] = None

    def publish_until(self, stop):
        while not stop.wait(0.1):
            for name in CAMERAS:
                self._publish(name)

    def _publish(self, camera):
        with self._in_order:
            if message := self._messages[camera]:
                message.header.stamp = self.client.node.get_clock().now().to_msg()
                self._publishers[camera].publish(message)


@contextmanager
def start_rig(folder):
    with ColourServer() as server, connect(domain=isolate()) as client:
        rig, stop = Rig(client, server, folder), threading.Event()
        cameras = threading.Thread(target=rig.publish_until, args=(stop,))
        cameras.start()
        try:
            with rig.node_process, rig.console_process:
                rig.start_node()
                rig.start_console()
                client.wait_until_ready()
                yield rig
        finally:
            stop.set()
            cameras.join()
