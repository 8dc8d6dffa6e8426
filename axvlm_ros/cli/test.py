"""`axvlm test`: regression tests on recorded drives."""
# ruff: noqa: PT028 (the verb is called test; it is not one)

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.options import Model, Node, ParamsFile, read_settings
from axvlm_ros.cli.runs import (
    Html,
    Report,
    Scheduler,
    cluster_executor,
    ending,
    progress_bar,
    reporting,
    sparing,
    with_incomplete,
)
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.errors import BadRequestError
from axvlm_ros.extras import needs
from axvlm_ros.replay.outcomes import Outcome, Suite, unreviewed_note
from axvlm_ros.replay.reports.files import check_outputs
from axvlm_ros.replay.reports.junit import is_junit, withdraw_junit, write_junit
from axvlm_ros.replay.spec import read_spec
from axvlm_ros.ros import require_ros

logger = logging.getLogger(__name__)

_NO_END = 'The run is still going, was killed, or could not write this report.'
_VERDICTS = {
    'passed': ('PASS', 'green'),
    'failed': ('FAIL', 'bold red'),
    'unfinished': ('ERROR', 'bold yellow'),
}


def test(
    paths: Annotated[list[Path], typer.Argument(metavar='SPEC...', help='YAML files of checks.')],
    junit: Annotated[Path | None, typer.Option(help='Write JUnit XML to this file.')] = None,
    html: Html = None,
    live: Annotated[bool, typer.Option('--live', help='Ask a real node, over DDS.')] = False,
    scheduler: Scheduler = None,
    model: Model = None,
    params_file: ParamsFile = None,
    node: Node = None,
) -> None:
    """Check what the robot would have said about recordings."""
    try:
        if live and scheduler:
            raise BadRequestError('--live runs one node on this host; leave out --scheduler.')
        with needs('bags'):
            from axvlm_ros.replay.checking import CheckRun
            from axvlm_ros.replay.search.checks import FindExecutor, find_offline

            if html:
                from axvlm_ros.replay.reports.page import write_test_page
        settings = read_settings(model, params_file, node)
        specs = [read_spec(path, settings) for path in paths]
        sources = [path for spec in specs for path in spec.sources]
        check_outputs(
            [junit, *with_incomplete(html)], [*(s.path for s in specs), params_file, *sources]
        )
    except BaseException as error:
        if junit and is_junit(junit):  # Any other file may be an input.
            withdraw_junit(junit, [], ending(error))
        raise

    suites = [Suite(spec, [Outcome(check, '') for check in spec.checks], []) for spec in specs]
    reports: list[Report] = []
    if junit:
        withdraw_junit(junit, suites, _NO_END)
        reports.append(partial(write_junit, junit, suites))
    if html:
        reports.append(
            sparing(html, lambda to, cause: write_test_page(to, settings.model, suites, cause))
        )
    reports.append(lambda _: _show([outcome for suite in suites for outcome in suite.outcomes]))
    with reporting(reports), ExitStack() as cleanup:
        executor = cluster_executor(scheduler) if scheduler else None
        find_executor: FindExecutor = partial(find_offline, scheduler=scheduler)
        run = CheckRun(specs, settings, cleanup)
        suites[:] = run.suites
        if live:
            require_ros()
            from axvlm_ros.ros.tools.live import answer_live, find_live

            executor, find_executor = partial(answer_live, run.bindings), find_live
        if executor and run.watch_runs:
            logger.warning('Checks of watches run in this process, with a model of its own.')
        with progress_bar(len(run)) as advance:
            run.run(executor, find_executor=find_executor, thumbnails=bool(html), on_frame=advance)
    if not all(outcome.passed for suite in suites for outcome in suite.outcomes):
        raise typer.Exit(1)


def _show(outcomes: Sequence[Outcome]) -> None:
    if not any(outcome.samples for outcome in outcomes):
        return
    for outcome in outcomes:
        verdict, style = _VERDICTS[outcome.verdict]
        out.print(verdict, style=style, end=' ')
        out.print(escape_terminal(outcome.check.name))
        for line in outcome.explanation() if outcome.samples and not outcome.passed else ():
            out.print(escape_terminal(f'     {line}'))
    count = Counter(outcome.verdict for outcome in outcomes)
    unfinished = f', {count["unfinished"]} not finished' * bool(count['unfinished'])
    out.print(f'{count["passed"]} passed, {count["failed"]} failed{unfinished}', style='bold')
    if note := unreviewed_note(outcomes):
        out.print(note, style='yellow')
