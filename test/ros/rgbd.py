"""A robot on the move, with a colour and depth camera, and where its pixels lie on the map."""

import math
import struct
from array import array
from collections import deque

import cv2
import numpy as np
from geometry_msgs.msg import TransformStamped
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from tf2_msgs.msg import TFMessage

from axvlm_ros.ros.qos import LATCHED
from test.pictures import RED, plain
from test.ros.robot import image

COLOUR_FINDER = 'test.ros.node_with_colour_finder'
BEST_EFFORT = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
FOCAL = 300.0
SPEED, TURN_RATE = 0.5, 0.3
MOUNT = (0.2, 0.05, 0.6)
"""Where the camera is on the base. It looks forward."""

RED_BOX = plain((200, 200, 200), 320, 240)
RED_BOX[100:161, 40:101] = RED
RED_BOX_CENTRE = (70, 130)
RED_BOX_DEPTH = np.where(RED_BOX[..., 1] < 100, 2.0, 5.0)


def transform(parent, child, position, orientation, nanoseconds=0):
    message = TransformStamped(child_frame_id=child)
    message.header.frame_id, message.header.stamp = parent, Time(nanoseconds=nanoseconds).to_msg()
    shift, turn = message.transform.translation, message.transform.rotation
    shift.x, shift.y, shift.z = map(float, position)
    turn.x, turn.y, turn.z, turn.w = map(float, orientation)
    return message


def depth_message(metres, kind):
    millimetres = np.rint(1000 * metres).astype('<u2')
    if kind is CompressedImage:
        data = struct.pack('<iff', 0, 0, 0) + cv2.imencode('.png', millimetres)[1].tobytes()
        return CompressedImage(format='16UC1; compressedDepth png', data=array('B', data))
    height, width = metres.shape
    data = array('B', millimetres.tobytes())
    return Image(height=height, width=width, encoding='16UC1', step=2 * width, data=data)


class RgbdCamera:
    """Publishes at 10 Hz while the robot waits. Depth and /tf trail their frame by one period.

    No transform has a frame's stamp, and /tf_static has two publishers.
    """

    def __init__(
        self, robot, picture=RED_BOX, metres=RED_BOX_DEPTH, *, info_qos=10, depth=Image, tf='/tf'
    ):
        self.picture, self.metres = picture, metres
        self._robot, self._depth_kind = robot, depth
        self._start = robot.node.get_clock().now().nanoseconds
        self._stamps = deque(maxlen=2)
        self._image = self._publisher(Image, 'image', 10)
        self._depth = self._publisher(depth, 'depth', 10 if depth is Image else BEST_EFFORT)
        self._tf = self._publisher(TFMessage, tf, 100)
        for link in (
            transform('base_link', 'mount', MOUNT, (0, 0, 0, 1)),
            transform('mount', 'optical', (0, 0, 0), (-0.5, 0.5, -0.5, 0.5)),
        ):
            self._publisher(TFMessage, f'{tf}_static', LATCHED).publish(
                TFMessage(transforms=[link])
            )
        info = self._publisher(CameraInfo, 'camera_info', info_qos)
        info.publish(self._camera_info())
        if info_qos is not LATCHED:
            self._every(1.0, lambda: info.publish(self._camera_info()))
        self._every(0.1, self._publish)
        robot.wait_for(lambda: self.seconds(robot.probe().header.stamp) > 0, 'a frame')

    def seconds(self, stamp):
        return (stamp.sec * 10**9 + stamp.nanosec - self._start) / 1e9

    def base_at(self, stamp):
        """x, y and yaw on the map."""
        return self._base(self.seconds(stamp))

    def point_at(self, stamp, pixel, metres):
        """Where on the map that pixel lay, at that depth."""
        height, width = self.picture.shape[:2]
        ahead = MOUNT[0] + metres
        left = MOUNT[1] + ((width - 1) / 2 - pixel[0]) / FOCAL * metres
        up = MOUNT[2] + ((height - 1) / 2 - pixel[1]) / FOCAL * metres
        x, y, yaw = self.base_at(stamp)
        cos, sin = math.cos(yaw), math.sin(yaw)
        return x + ahead * cos - left * sin, y + ahead * sin + left * cos, up

    @staticmethod
    def _base(seconds):
        return 3 + SPEED * seconds, -2.0, 1 + TURN_RATE * seconds

    def _publish(self):
        self._stamps.append(now := self._robot.node.get_clock().now().nanoseconds)
        self._image.publish(self._stamped(image(self.picture), now))
        before = self._stamps[0]
        self._depth.publish(self._stamped(depth_message(self.metres, self._depth_kind), before))
        between = (before + now) // 2
        x, y, yaw = self._base((between - self._start) / 1e9)
        turn = (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))
        base = transform('map', 'base_link', (x, y, 0), turn, between)
        self._tf.publish(TFMessage(transforms=[base]))

    def _camera_info(self):
        height, width = self.picture.shape[:2]
        k = [FOCAL, 0.0, (width - 1) / 2, 0.0, FOCAL, (height - 1) / 2, 0.0, 0.0, 1.0]
        return self._stamped(CameraInfo(height=height, width=width, k=k), self._start)

    @staticmethod
    def _stamped(message, nanoseconds):
        message.header.frame_id = 'optical'
        message.header.stamp = Time(nanoseconds=nanoseconds).to_msg()
        return message

    def _publisher(self, kind, topic, qos):
        publisher = self._robot.node.create_publisher(kind, topic, qos)
        self._robot.cleanup.callback(self._robot.node.destroy_publisher, publisher)
        return publisher

    def _every(self, seconds, callback):
        timer = self._robot.node.create_timer(seconds, callback)
        self._robot.cleanup.callback(self._robot.node.destroy_timer, timer)


def xyz(point):
    return point.x, point.y, point.z
