"""`axvlm record`: a running node's answers and their frames, saved as a spec."""

import logging
import math
import signal
from collections import deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from threading import Event
from time import monotonic
from typing import TYPE_CHECKING, Annotated

import typer

from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.replay.cases.folder import MAX_MB, CaseFolder, FolderFullError
from axvlm_ros.replay.cases.recorder import Recorder
from axvlm_ros.ros import require_ros

if TYPE_CHECKING:
    from axvlm_ros.ros.tools.client import Client
    from axvlm_ros.ros.tools.remote_node import RemoteNode

logger = logging.getLogger(__name__)

_DISCOVERY = 2.0  # Seconds before a node that DDS has not found is called absent.
_MAX_WAITING = 64  # Answers that came before the node's parameters.


def record(
    folder: Annotated[
        Path, typer.Argument(metavar='FOLDER', help='Where the spec and its pictures go.')
    ],
    node: Annotated[str, typer.Option(help="The running node's full name.")] = '/vlm',
    max_mb: Annotated[
        float, typer.Option(help='Stop before the folder holds more megabytes than this.')
    ] = MAX_MB,
    unsure: Annotated[bool, typer.Option('--unsure', help='Keep only unsure answers.')] = False,
    changes: Annotated[
        bool,
        typer.Option('--changes', help='Keep only changes of a watch; with --unsure, either.'),
    ] = False,
    count: Annotated[int | None, typer.Option(min=1, help='Stop after keeping this many.')] = None,
) -> None:
    """Save a running node's answers, with their frames, as a spec."""
    recorder = Recorder(CaseFolder(folder, max_mb), unsure, changes)
    with _stop_on_signal() as stop:
        require_ros()
        from axvlm_ros.ros.tools.client import connect

        with connect(node) as client:
            recorder.folder.check()
            try:
                _follow(client, node, recorder, count or math.inf, stop)
            except FolderFullError as error:
                logger.warning('%s', error)
            finally:
                out.print(escape_terminal('\n'.join(recorder.report())))


def _follow(client: 'Client', name: str, recorder: Recorder, count: float, stop: Event) -> None:
    from axvlm_ros.ros.tools.evidence_feed import EvidenceFeed
    from axvlm_ros.ros.tools.remote_node import NodeStatus, RemoteNode

    waiting: deque[Evidence] = deque()
    told: object = None
    started = monotonic()
    with (
        closing(EvidenceFeed(client.node, name, waiting.append)) as feed,
        closing(RemoteNode(client.node, name)) as remote,
    ):
        while not stop.is_set() and recorder.cases + recorder.notes < count:
            client.spin_once(0.0 if waiting and remote.settings else 0.1)
            remote.tick()
            is_early = remote.status is NodeStatus.ABSENT and monotonic() < started + _DISCOVERY
            is_ready = remote.status is NodeStatus.READY
            state = remote.status, remote.run, is_ready and feed.is_offered
            if state != told and not is_early:
                _tell(remote, is_ready, feed.is_offered)
                told = state
            if waiting and remote.settings:
                if line := recorder.add(waiting.popleft(), remote.settings):
                    out.print(escape_terminal(line))
            elif len(waiting) > _MAX_WAITING:
                waiting.popleft()
                recorder.miss(1)
            recorder.miss(feed.missed)
            feed.missed = 0
    if stop.is_set():
        recorder.missed += len(waiting)


def _tell(remote: 'RemoteNode', is_ready: bool, is_offered: bool) -> None:
    if not is_ready:
        logger.info('%s Recording starts when it is ready.', remote.message)
    elif is_offered:
        logger.info('Recording the answers of %s. Ctrl-C stops.', remote.name)
    else:
        logger.warning(
            '%s has no ~/evidence, so nothing can be recorded. It is older than this axvlm, or '
            'remaps that topic. Upgrade it and start it again. Recording starts then.',
            remote.name,
        )


@contextmanager
def _stop_on_signal() -> Iterator[Event]:
    """The first signal lets the case under way be saved and counted. A second interrupts."""
    stop = Event()
    numbers = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    previous = {n: handler for n in numbers if (handler := signal.getsignal(n)) != signal.SIG_IGN}

    def restore() -> None:
        for number, handler in previous.items():
            signal.signal(number, handler)

    def on_signal(number: int, frame: object) -> None:
        restore()
        stop.set()

    for number in previous:
        signal.signal(number, on_signal)
    try:
        yield stop
    finally:
        restore()
