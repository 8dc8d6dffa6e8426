"""What the verbs that work through bags share: options, where answers come from, and progress."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axvlm_ros.cli.terminal import err, out
from axvlm_ros.extras import needs

if TYPE_CHECKING:
    from axvlm_ros.replay.executors import Executor

Html = Annotated[Path | None, typer.Option('--html', help='Write a report to this one file.')]
Scheduler = Annotated[
    str | None,
    typer.Option('--scheduler', metavar='ADDRESS', help='Spread the work over this Dask cluster.'),
]


def finite(value: float | None) -> float | None:
    if value is not None and not math.isfinite(value):
        raise typer.BadParameter(f'{value} is not a number that can be used.')
    return value


def cluster_executor(scheduler: str) -> 'Executor':
    with needs('cluster'):
        from axvlm_ros.replay.cluster import answer_on_cluster
    return partial(answer_on_cluster, scheduler)


@contextmanager
def progress_bar(frames: int) -> Iterator[Callable[[], None]]:
    """Gives the function to call after each frame. In a log, one line stands in for the bar."""
    from rich import progress

    if not err.is_terminal:
        err.print(f'Frames to process: {frames:,}')
    with progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn('frames'),
        progress.TimeRemainingColumn(),
        console=err,
        transient=True,
        redirect_stdout=out.file.isatty(),  # Results that are piped must stay on standard output.
        disable=not err.is_terminal,
    ) as bar:
        yield partial(bar.advance, bar.add_task('', total=frames))
