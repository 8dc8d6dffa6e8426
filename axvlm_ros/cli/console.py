"""`axvlm console`: a live web page of a running node."""

import asyncio
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.terminal import err, escape_terminal, out
from axvlm_ros.extras import needs
from axvlm_ros.replay.cases.folder import MAX_MB, CaseFolder
from axvlm_ros.ros import require_ros

logger = logging.getLogger(__name__)

HOST, PORT, FOLDER = '127.0.0.1', 8650, Path('cases')

Port = Annotated[int, typer.Option(min=0, max=65535, help="The page's port; 0 picks a free one.")]


def console(
    node: Annotated[str, typer.Option(help='The running node, such as /robot1/vlm.')] = '/vlm',
    host: Annotated[
        str, typer.Option(help='The address to listen on. Beyond loopback, a token is needed.')
    ] = HOST,
    port: Port = PORT,
    folder: Annotated[Path, typer.Option(help='Where "Save as test" puts its cases.')] = FOLDER,
    max_mb: Annotated[float, typer.Option(help='The most megabytes in that folder.')] = MAX_MB,
) -> None:
    """Serve a web page that shows a running node's cameras, answers and watches, until Ctrl-C."""
    with listening(host, port, folder, max_mb) as serve:
        serve(node, lambda: None)


@contextmanager
def listening(
    host: str = HOST, port: int = PORT, folder: Path = FOLDER, max_mb: float = MAX_MB
) -> Iterator[Callable[[str, Callable[[], object]], None]]:
    """Take the port at once. What it gives serves a node's page until Ctrl-C, or `check` raises."""
    require_ros()
    with needs('console'):
        from axvlm_ros.console.console import Console
        from axvlm_ros.console.listener import access_for, address_of, listen
        from axvlm_ros.console.server import Server
    from axvlm_ros.ros.tools.client import connect

    access, folder = access_for(host), folder.absolute()
    cases = CaseFolder(folder, max_mb)
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        logger.warning('"Save as test" cannot write in \'%s\'. Give another --folder.', nearest)

    def serve(node: str, check: Callable[[], object]) -> None:
        with connect(node, check=check) as client, closing(Console(client, node, folder)) as ours:
            server = Server(ours, cases, access)
            err.print('Open the console at this address. Ctrl-C ends it.', style='dim')
            out.print(escape_terminal(address_of(listener, access)))
            with suppress(KeyboardInterrupt):
                asyncio.run(server.serve(listener))

    with listen(host, port) as listener:
        yield serve
