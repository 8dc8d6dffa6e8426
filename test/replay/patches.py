"""Recordings of coloured patches, for `ColourFinder`, with the depth and TF of a robot that drives.

The robot goes along the map's x axis at 1 m/s, from x = 10. Its camera is 0.5 m up, looks ahead,
and sees a patch 2 m away before a wall at 5 m.
"""

import json

import numpy as np

from test.replay.commands import axvlm
from test.replay.recordings import ROS1, ROS2, image

WIDTH, HEIGHT, FOCAL = 128, 96, 100.0
CHANNELS = {'red': 0, 'green': 1, 'blue': 2}
STAMP_OFFSET = 1_675_203_200  # Not the bag's time, as on many robots.


def patch(colour=None, side=20, left=14, top=28, shade=0):
    """A square on a grey ramp. Each `shade` is another picture."""
    ramp = np.linspace(100, 140, WIDTH).astype(np.uint8)
    picture = np.tile(ramp[:, None], (HEIGHT, 1, 3))
    picture[-1, -1] = shade
    if colour:
        picture[top : top + side, left : left + side] = 20 + 200 * np.eye(3)[CHANNELS[colour]]
    return picture


def film(pictures, period=1.0):
    return [('/camera/image', n * period, image(picture)) for n, picture in enumerate(pictures)]


def find(*arguments):
    """The rows of --json, and what went to standard error."""
    ended = axvlm('find', *arguments, '--json')
    assert ended.exit_code == 0, ended.output
    return json.loads(ended.stdout, parse_constant=_refuse), ended.stderr


def _refuse(constant):
    raise AssertionError(f'{constant} is not JSON')


def expected_position(seconds):
    """Of the default patch, whose middle is 40 pixels left of the axis and 10 above it."""
    return {'frame_id': 'map', 'x': 10 + seconds + 2, 'y': 0.8, 'z': 0.5 + 0.2}


class Robot:
    """Its messages, as (topic, seconds, message)."""

    def __init__(self, types=ROS2, namespace='', start=10.0):
        self._types, self._namespace, self._start = types, namespace, start

    def drive(self, seen_at=(3,), length=5):
        """Depth is recorded 0.3 s late, and so nearer in time to the next frame than to its own."""
        messages = [self.info(), self.mount()]
        messages += [self.odometry(n / 10 - 0.03) for n in range(1, length * 10 + 10)]
        for seconds in np.arange(0, length, 0.5).tolist():
            is_seen = seconds in seen_at
            depth = np.full((HEIGHT, WIDTH), 5000, np.uint16)
            depth[28:48, 14:34] = 2000 if is_seen else 5000
            messages.append(self.image('image', seconds, patch('red' if is_seen else None)))
            messages.append(self.image('depth', seconds, depth, '16UC1', late=0.3))
        return sorted(messages, key=lambda message: message[1])

    def image(self, name, seconds, pixels, encoding='rgb8', late=0.0):
        message = image(pixels, encoding, self._types)
        message.header = self._header(seconds, 'optical')
        return f'{self._namespace}/camera/{name}', seconds + late, message

    def info(self):
        k = np.array([[FOCAL, 0, (WIDTH - 1) / 2], [0, FOCAL, (HEIGHT - 1) / 2], [0, 0, 1]])
        matrices = (np.zeros(5), k.ravel(), np.eye(3).ravel(), np.c_[k, np.zeros(3)].ravel())
        roi = self._new('sensor_msgs/msg/RegionOfInterest', 0, 0, 0, 0, False)
        fields = (self._header(0, 'optical'), HEIGHT, WIDTH, 'plumb_bob', *matrices, 0, 0, roi)
        message = self._new('sensor_msgs/msg/CameraInfo', *fields)
        return f'{self._namespace}/camera/camera_info', 0, message

    def mount(self, seconds=0, height=0.5):
        pose = (0, 0, height), (-0.5, 0.5, -0.5, 0.5)
        return self._tf('tf_static', seconds, 'base_link', 'optical', *pose)

    def odometry(self, seconds):
        pose = (self._start + seconds, 0, 0), (0, 0, 0, 1)
        return self._tf('tf', seconds, 'map', 'base_link', *pose)

    def _tf(self, name, seconds, parent, child, position, orientation):
        translation = self._new('geometry_msgs/msg/Vector3', *position)
        rotation = self._new('geometry_msgs/msg/Quaternion', *orientation)
        pose = self._new('geometry_msgs/msg/Transform', translation, rotation)
        fields = (self._header(seconds, parent), child, pose)
        stamped = self._new('geometry_msgs/msg/TransformStamped', *fields)
        return f'{self._namespace}/{name}', seconds, self._new('tf2_msgs/msg/TFMessage', [stamped])

    def _header(self, seconds, frame_id):
        sec, nanosec = divmod(round(seconds * 1e9), 10**9)
        stamp = self._new('builtin_interfaces/msg/Time', STAMP_OFFSET + sec, nanosec)
        return self._new('std_msgs/msg/Header', *[0] * (self._types is ROS1), stamp, frame_id)

    def _new(self, name, *fields):
        return self._types.types[name](*fields)
