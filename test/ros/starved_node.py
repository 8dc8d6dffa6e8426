"""`vlm_node` as it runs on a busy CPU, without keeping one busy: each answer is slow to send."""

import sys
import time

from axvlm_ros.ros import main, services

_to_message = services.to_message


def _slow_to_message(answer):
    time.sleep(0.1)
    return _to_message(answer)


if __name__ == '__main__':
    services.to_message = _slow_to_message
    sys.exit(main.main())
