"""A noisy 30 Hz camera for node_reuse.py: python node_noisy_camera.py raw|jpeg WIDTH HEIGHT"""

import itertools
import sys
from array import array
from pathlib import Path

import numpy as np
import rclpy
from sensor_msgs.msg import CompressedImage

sys.path.insert(0, str(Path(__file__).parents[1]))

from test.frames import sensor
from test.pictures import ASTRONAUT
from test.ros.robot import image

SIGMA, QUALITY = 4, 80
FRAMES = 59
"""They are made beforehand, as a real camera's noise costs the host no time."""


def message_of(pixels, kind):
    if kind == 'raw':
        return image(pixels)
    return CompressedImage(format='jpeg', data=array('B', sensor.jpeg_file(pixels, QUALITY)))


def made_unique(message, number):
    """Or the model's own cache would know the frame when it comes round again."""
    if isinstance(message, CompressedImage):
        return message
    for bit in range(16):
        message.data[bit] = message.data[bit] & 0xFE | number >> bit & 1
    return message


if __name__ == '__main__':
    kind, *size = sys.argv[1:]
    view, rng = sensor.resized(ASTRONAUT, tuple(map(int, size))), np.random.default_rng()
    count = FRAMES if kind == 'raw' else 5 * FRAMES
    messages = [
        message_of(sensor.noisy(view, rng, SIGMA, 'demosaiced'), kind) for _ in range(count)
    ]
    rclpy.init()
    node, numbers = rclpy.create_node('camera'), itertools.count()
    publisher = node.create_publisher(type(messages[0]), 'image', 5)

    def publish():
        number = next(numbers)
        message = made_unique(messages[number % count], number)
        message.header.stamp = node.get_clock().now().to_msg()
        publisher.publish(message)

    node.create_timer(1 / 30, publish)
    rclpy.spin(node)
