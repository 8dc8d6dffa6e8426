"""`vlm_wait [NODE]` ends once that node's `~/ready` is true, for launch files to wait on."""

import sys

from rclpy.exceptions import InvalidServiceNameException
from rclpy.utilities import remove_ros_args

from axvlm_ros.errors import VlmError
from axvlm_ros.ros.tools.client import connect


def main() -> None:
    node = ''.join(remove_ros_args(sys.argv)[1:2]) or '/vlm'  # Launch files may pass ''.
    try:
        with connect(node) as client:
            client.wait_until_ready()
    except VlmError as error:
        sys.exit(str(error))
    except InvalidServiceNameException:
        sys.exit("Usage: vlm_wait [NODE], where NODE is a node's name, such as /robot/vlm.")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == '__main__':
    main()
