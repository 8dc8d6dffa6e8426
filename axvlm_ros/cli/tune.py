"""`axvlm tune`: the wording, the model and the thresholds that suit labelled frames best."""

import json
import logging
from contextlib import ExitStack
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from axvlm_ros.cli.options import Node, ParamsFile, read_settings
from axvlm_ros.cli.runs import Html, Report, progress_bar, reporting, sparing, with_incomplete
from axvlm_ros.cli.terminal import err, escape_terminal, out
from axvlm_ros.dispatch.params_file import section_key
from axvlm_ros.errors import BadRequestError, ModelError
from axvlm_ros.extras import needs
from axvlm_ros.replay.reports.files import check_outputs
from axvlm_ros.replay.spec import read_spec

if TYPE_CHECKING:
    from axvlm_ros.replay.tuning.summary import Summary

logger = logging.getLogger(__name__)


def tune(
    paths: Annotated[
        list[Path], typer.Argument(metavar='SPEC...', help='Specs whose checks expect yes or no.')
    ],
    question: Annotated[
        list[str] | None,
        typer.Option(help='A wording to try; repeat it.', show_default="the specs' own"),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            help='A folder, a Hugging Face name or the URL of a server; repeat it.',
            show_default='SmolVLM2-500M',
        ),
    ] = None,
    labels: Annotated[
        list[str] | None,
        typer.Option(
            help='The question or watch whose checks are the truth. Repeat it to pool several.',
            show_default='the only one',
        ),
    ] = None,
    reviewed_only: Annotated[
        bool, typer.Option('--reviewed-only', help="Leave out labels that are a model's answers.")
    ] = False,
    independent: Annotated[
        bool, typer.Option('--independent', help='The frames are unrelated photos, however alike.')
    ] = False,
    as_json: Annotated[bool, typer.Option('--json', help='Print a JSON list, best first.')] = False,
    html: Html = None,
    params_file: ParamsFile = None,
    node: Node = None,
) -> None:
    """Rank wordings and models on labelled frames, and suggest thresholds."""
    with needs('bags'):
        from axvlm_ros.replay.tuning.dataset import read_dataset
        from axvlm_ros.replay.tuning.labels import select_labels
        from axvlm_ros.replay.tuning.ranking import rank
        from axvlm_ros.replay.tuning.scoring import Scores, check_wordings, score
        from axvlm_ros.replay.tuning.summary import Summary, fact_lines

        if html:
            from axvlm_ros.replay.reports.tuning_page import write_tuning_page
    settings = read_settings(None, params_file, node)
    section = section_key(params_file, node)
    questions, models = _distinct(question), _distinct(model) or [settings.model]
    if '' in models:
        raise BadRequestError('A --model is empty. Name one, or leave the option out.')
    check_wordings(questions, settings)
    specs = [read_spec(path, settings) for path in paths]
    sources = [path for spec in specs for path in spec.sources]
    check_outputs(with_incomplete(html), [*(spec.path for spec in specs), params_file, *sources])
    truth = select_labels(specs, settings, labels or (), questions, reviewed_only=reviewed_only)
    scores: list[Scores] = []
    with ExitStack() as cleanup:
        dataset = read_dataset(truth, settings, cleanup, independent=independent)
        for line in fact_lines(dataset):
            (err if as_json else out).print(escape_terminal(line))
        for warning in dataset.warnings:
            logger.warning('%s', warning)

        @cache
        def summary() -> Summary:
            return Summary(dataset, rank(scores, dataset.groups), settings, section)

        reports: list[Report] = [lambda _: _show(summary(), as_json)]
        if html:
            reports.append(sparing(html, lambda to, cause: write_tuning_page(to, summary(), cause)))
        with reporting(reports), progress_bar(len(models) * len(dataset.frames)) as advance:
            for each in models:
                own = replace(settings, model=each)
                scores += score(dataset.frames, questions or truth.questions, own, advance)
            if not summary().ranking.results:
                raise ModelError('No wording could be judged.')
    if summary().errors:
        raise typer.Exit(2)


def _distinct(texts: list[str] | None) -> list[str]:
    return list(dict.fromkeys(text.strip() for text in texts or ()))


def _show(summary: 'Summary', as_json: bool) -> None:
    results = summary.ranking.results
    if as_json:
        print(json.dumps(summary.to_json(), allow_nan=False))
    elif results:
        for line in summary.lines():
            out.print(escape_terminal(line))
    for number, result in enumerate(results, 1):
        for warning in result.warnings:
            logger.warning("Number %d, '%s': %s", number, result.scores.question[:80], warning)
    for warning in summary.ranking.warnings:
        logger.warning('%s', warning)
    for error in summary.errors:
        logger.error('%s', error)
