"""A 30 Hz 720p camera for node.py: python node_camera.py reliable|best_effort"""

import sys
from array import array

import rclpy
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

if __name__ == '__main__':
    rclpy.init()
    node = rclpy.create_node('camera')
    qos = 5 if sys.argv[1] == 'reliable' else qos_profile_sensor_data
    publisher = node.create_publisher(Image, 'image', qos)
    frame = Image(width=1280, height=720, encoding='rgb8', step=3840)
    frame.data = array('B', bytes(range(256)) * 10800)
    node.create_timer(1 / 30, lambda: publisher.publish(frame))
    rclpy.spin(node)
