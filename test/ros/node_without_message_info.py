"""`vlm_node` as on Humble, whose rclpy does not tell a callback when a message was sent."""

import sys

from axvlm_ros.ros import cameras
from axvlm_ros.ros.main import main

if __name__ == '__main__':
    cameras._HAS_MESSAGE_INFO = False
    sys.exit(main())
