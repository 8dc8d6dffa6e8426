"""The baseline of node.py's idle CPU: a subscriber that does nothing with its frames."""

import rclpy
from sensor_msgs.msg import Image

if __name__ == '__main__':
    rclpy.init()
    node = rclpy.create_node('bare')
    node.create_subscription(Image, 'image', lambda message: None, 5)
    rclpy.spin(node)
