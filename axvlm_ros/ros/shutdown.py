"""Sending what a stopping node still owes, however little of the CPU it gets."""

import logging
from contextlib import suppress
from math import inf
from time import monotonic, sleep
from typing import Any

from rclpy.duration import Duration
from rclpy.executors import TimeoutException
from rclpy.service import Service
from std_msgs.msg import String

from axvlm_ros.ros.action_server import FETCH_DELAY, AskStreamServer

logger = logging.getLogger(__name__)

DRAIN_TIMEOUT = 20.0
_LINGER = 0.3  # Seconds for requests that were on their way at the signal.
_ACK_TIMEOUT = 1.0  # Seconds. A subscriber that has just died never acknowledges.
_POLL = 0.01


def drain(node: Any, executor: Any) -> None:
    """Spin until every request has its reply, for `DRAIN_TIMEOUT` at most."""
    actions = [each for each in node.waitables if isinstance(each, AskStreamServer)]
    deadline = monotonic() + DRAIN_TIMEOUT
    caught_up = inf
    while monotonic() < deadline:
        if _serve_requests(executor):
            continue
        # Counted from the first lull, so that a client that keeps asking cannot hold the node.
        caught_up = min(caught_up, monotonic())
        linger = FETCH_DELAY if any(action.expects_a_fetch() for action in actions) else _LINGER
        if monotonic() > caught_up + linger:
            break
        sleep(_POLL)
    else:
        logger.warning('Some requests may have no reply after %g s; stopping.', DRAIN_TIMEOUT)
    _wait_for_acknowledgements(node)


def _serve_requests(executor: Any) -> bool:
    """Run each callback that is ready, and tell whether any had to do with a request.

    This is `spin_once`, which does not tell what it ran.
    """
    served = False
    with suppress(TimeoutException):  # It ends each pass over the wait set.
        while True:
            handler, entity, _ = executor.wait_for_ready_callbacks(timeout_sec=0)
            served |= _takes_requests(entity)
            handler()
            if error := handler.exception():
                logger.error('A callback failed; the node goes on.', exc_info=error)
    return served


def _takes_requests(entity: Any) -> bool:
    """Timers and cameras never fall silent, so they don't count. An action's tasks have None."""
    is_question = getattr(entity, 'msg_type', None) is String
    return entity is None or is_question or isinstance(entity, Service | AskStreamServer)


def _wait_for_acknowledgements(node: Any) -> None:
    deadline = monotonic() + _ACK_TIMEOUT
    for publisher in node.publishers:
        publisher.wait_for_all_acked(Duration(seconds=max(0.0, deadline - monotonic())))
