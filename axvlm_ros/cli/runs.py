"""What the verbs that work through bags share: options, executors, progress and reports."""

import logging
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axvlm_ros.cli.terminal import err, out
from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.extras import needs
from axvlm_ros.replay.reports.files import incomplete_path

if TYPE_CHECKING:
    from axvlm_ros.replay.executors import Executor

logger = logging.getLogger(__name__)

Report = Callable[[str], None]
"""Writes one output, given why the run ended early, or ''."""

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


@contextmanager
def reporting(reports: Sequence[Report]) -> Iterator[None]:
    """However the block ends, write what `reports` holds by then. One failure stops no other."""
    try:
        yield
    except BaseException as error:
        for problem in _write_all(reports, ending(error)):
            logger.error('%s', problem)
        raise
    if problems := _write_all(reports, ''):
        raise BadRequestError(' '.join(problems))


def ending(error: BaseException) -> str:
    if isinstance(error, KeyboardInterrupt):
        return f'The run was interrupted by {str(error) or "Ctrl-C"}.'
    why = str(error) if isinstance(error, VlmError) else repr(error)
    return f'The run ended early. {why}'


def sparing(path: Path, write: Callable[[Path, str], None]) -> Report:
    """A report that, when incomplete, goes beside an earlier file rather than in its place."""
    beside = incomplete_path(path)

    def report(cause: str) -> None:
        write(beside if cause else path, cause)
        if cause:
            kept = f"; '{path}' is from an earlier run" * (beside != path)
            logger.warning("What was done is in '%s', marked as incomplete%s.", beside, kept)

    return report


def with_incomplete(*outputs: Path | None) -> list[Path]:
    """Every path that `sparing` may write for these."""
    named = filter(None, outputs)
    return [path for each in named for path in dict.fromkeys([each, incomplete_path(each)])]


def _write_all(reports: Sequence[Report], cause: str) -> list[str]:
    problems = []
    for report in reports:
        try:
            report(cause)
        except VlmError as error:
            problems.append(str(error))
    return problems
