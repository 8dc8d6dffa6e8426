"""ROS processes of our own, which talk on this host only and end with their parent's block."""

import os
import random
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from axvlm_ros.errors import VlmError
from axvlm_ros.params.writer import params_text
from axvlm_ros.replay.bags.scratch import scratch_folder

_GRACE = 40.0  # Seconds between SIGTERM and SIGKILL: more than the node's own limits add up to.


def isolate() -> int:
    """Keep this process and its children to this host, in a DDS domain that nobody here uses."""
    domain = next(filter(_is_unused, random.sample(range(1, 101), k=100)), 0)
    if not domain:
        raise VlmError('Every ROS domain from 1 to 100 is in use on this host. Stop some nodes.')
    os.environ.update(ROS_DOMAIN_ID=str(domain), ROS_AUTOMATIC_DISCOVERY_RANGE='LOCALHOST')
    os.environ.pop('ROS_STATIC_PEERS', None)
    os.environ.pop('ROS_DISCOVERY_SERVER', None)
    if os.environ.get('ROS_DISTRO') == 'humble':
        os.environ['ROS_LOCALHOST_ONLY'] = '1'
    return domain


def _is_unused(domain: int) -> bool:
    """Whether the discovery ports of the domain's first participants are free."""
    try:
        for participant in range(4):
            with socket.socket(type=socket.SOCK_DGRAM) as probe:
                probe.bind(('127.0.0.1', 7410 + 250 * domain + 2 * participant))
    except OSError:
        return False
    return True


class Child:
    def __init__(self, name: str, process: 'subprocess.Popen[bytes]') -> None:
        self.name = name
        self.process = process

    def check(self) -> None:
        """Raise if it has ended."""
        if (status := self.process.poll()) is not None:
            raise VlmError(f'{self.name} ended with status {status}; its own message says why.')


@contextmanager
def running(name: str, command: Sequence[str], log: IO[Any] | None = None) -> Iterator[Child]:
    """Run `command` for the length of the block. It writes to `log`, or to our standard error."""
    process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log or 2, stderr=log)
    try:
        yield Child(name, process)
    finally:
        process.terminate()
        try:
            process.wait(_GRACE)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def running_node(
    parameters: Mapping[str, Any],
    *ros_args: str,
    log: IO[Any] | None = None,
    module: str = 'axvlm_ros.ros',
) -> Iterator[Child]:
    """Run `vlm_node` with parameters by name for the length of the block."""
    with scratch_folder() as folder:
        file = Path(folder, 'parameters.yaml')
        file.write_text(params_text(parameters), encoding='utf-8')
        given = ('--params-file', str(file)) if parameters else ()
        command = [sys.executable, '-m', module, '--ros-args', *given, *ros_args]
        with running('The node', command, log) as child:
            yield child
