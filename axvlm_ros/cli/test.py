"""`axvlm test`: regression tests on recorded drives."""
# ruff: noqa: PT028 (the verb is called test; it is not one)

import logging
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.options import Model, ParamsFile, read_settings
from axvlm_ros.cli.runs import Html, Scheduler, cluster_executor, progress_bar
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.errors import BadRequestError
from axvlm_ros.extras import needs
from axvlm_ros.replay.outcomes import Outcome
from axvlm_ros.replay.reports.files import check_outputs
from axvlm_ros.replay.spec import read_spec
from axvlm_ros.ros import require_ros

logger = logging.getLogger(__name__)


def test(
    paths: Annotated[list[Path], typer.Argument(metavar='SPEC...', help='YAML files of checks.')],
    junit: Annotated[Path | None, typer.Option(help='Write JUnit XML to this file.')] = None,
    html: Html = None,
    live: Annotated[bool, typer.Option('--live', help='Ask a real node, over DDS.')] = False,
    scheduler: Scheduler = None,
    model: Model = None,
    params_file: ParamsFile = None,
) -> None:
    """Check what the robot would have said about recordings."""
    with needs('bags'):
        from axvlm_ros.replay.checking import CheckRun
        from axvlm_ros.replay.reports.junit import write_junit
        from axvlm_ros.replay.reports.page import write_test_page
        from axvlm_ros.replay.search.checks import FindExecutor, find_offline

    if live and scheduler:
        raise BadRequestError('--live runs one node on this host; leave out --scheduler.')
    settings = read_settings(model, params_file)
    specs = [read_spec(path, settings) for path in paths]
    check_outputs([junit, html], [*paths, params_file, *(spec.bag for spec in specs)])
    executor = cluster_executor(scheduler) if scheduler else None
    find_executor: FindExecutor = partial(find_offline, scheduler=scheduler)
    with ExitStack() as cleanup:
        run = CheckRun(specs, settings, cleanup)
        if live:
            require_ros()
            from axvlm_ros.ros.tools.live import answer_live, find_live

            executor, find_executor = partial(answer_live, run.bindings), find_live
        if executor and run.watch_runs:
            logger.warning('Checks of watches run in this process, with a model of its own.')
        with progress_bar(len(run)) as advance:
            suites = run.run(
                executor, find_executor=find_executor, thumbnails=bool(html), on_frame=advance
            )

    outcomes = [outcome for suite in suites for outcome in suite.outcomes]
    _show(outcomes)
    if junit:
        write_junit(junit, suites)
    if html:
        write_test_page(html, settings.model, suites)
    if not all(outcome.passed for outcome in outcomes):
        raise typer.Exit(1)


def _show(outcomes: Sequence[Outcome]) -> None:
    for outcome in outcomes:
        verdict, style = ('PASS', 'green') if outcome.passed else ('FAIL', 'bold red')
        out.print(verdict, style=style, end=' ')
        out.print(escape_terminal(outcome.check.name))
        for line in () if outcome.passed else outcome.explanation():
            out.print(escape_terminal(f'     {line}'))
    passed = sum(outcome.passed for outcome in outcomes)
    out.print(f'{passed} passed, {len(outcomes) - passed} failed', style='bold')
