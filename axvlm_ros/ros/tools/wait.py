"""`vlm_wait [NODE]` ends once that node's `~/ready` is true, for launch files to wait on."""

import sys
from argparse import ArgumentError, ArgumentParser

from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.ros import require_ros

PATIENCE = 120.0

_USAGE = (
    "Usage: vlm_wait [NODE] [--patience SECONDS], where NODE is a node's name, such as /robot/vlm, "
    f'and SECONDS is how long its server or the hub may stay down ({PATIENCE:g} by default).'
)


def main() -> None:
    try:
        require_ros()
        _wait()
    except VlmError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)


def _wait() -> None:
    from rclpy.utilities import remove_ros_args

    from axvlm_ros.ros.tools.client import connect

    parser = ArgumentParser(add_help=False, exit_on_error=False)
    parser.add_argument('--patience', type=_seconds, default=PATIENCE)
    try:
        options, names = parser.parse_known_args(remove_ros_args(sys.argv)[1:])
        if len(names) > 1:
            sys.exit(_USAGE)
        with connect(''.join(names) or '/vlm') as client:  # Launch files may pass ''.
            client.wait_until_ready(options.patience)
    except (ArgumentError, BadRequestError):
        sys.exit(_USAGE)


def _seconds(text: str) -> float:
    if not float(text) >= 0:
        raise ValueError(text)
    return float(text)


if __name__ == '__main__':
    main()
