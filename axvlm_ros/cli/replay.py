"""`axvlm replay`: what the robot would have said, all through its recordings."""

import logging
from collections.abc import Sequence
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Protocol

import typer

from axvlm_ros.cli.ask import summary
from axvlm_ros.cli.options import Camera, Model, Node, ParamsFile, Topic, read_settings
from axvlm_ros.cli.runs import (
    Html,
    Report,
    Scheduler,
    cluster_executor,
    finite,
    progress_bar,
    reporting,
    sparing,
    with_incomplete,
)
from axvlm_ros.cli.streams import output_is_lost
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.dispatch import Query
from axvlm_ros.errors import BadFrameError
from axvlm_ros.extras import needs
from axvlm_ros.replay.reports.files import check_bag_folder, check_outputs

if TYPE_CHECKING:
    from axvlm_ros.replay.describing import Description, SampledSource

logger = logging.getLogger(__name__)


def replay(
    bags: Annotated[
        list[Path],
        typer.Argument(metavar='SOURCE...', help='Bags, videos, pictures or folders of pictures.'),
    ],
    question: Annotated[
        str, typer.Option(help='Asked about each frame.', show_default='What is in front of me?')
    ] = '',
    yes_no: Annotated[bool, typer.Option('--yes-no', help='Answer yes or no.')] = False,
    max_tokens: Annotated[int | None, typer.Option(min=1, help='The longest answer.')] = None,
    every: Annotated[
        float, typer.Option(min=0, callback=finite, help='Seconds between frames; 0 takes all.')
    ] = 1.0,
    topic: Topic = None,
    camera: Camera = None,
    jsonl: Annotated[
        Path | None, typer.Option(help='Add each answer to this file; a second run resumes.')
    ] = None,
    html: Html = None,
    output_bag: Annotated[
        Path | None,
        typer.Option(help='Write the answers and their probabilities to this MCAP file.'),
    ] = None,
    scheduler: Scheduler = None,
    model: Model = None,
    params_file: ParamsFile = None,
    choices: Annotated[
        list[str] | None, typer.Option('--choice', help='An answer to choose from; repeat it.')
    ] = None,
    node: Node = None,
) -> None:
    """Describe recordings, a frame every so often."""
    with needs('bags'):
        from axvlm_ros.replay.describing import describe, open_result_log, sample_sources
        from axvlm_ros.replay.executors import LocalExecutor

    settings = read_settings(model, params_file, node)
    question = Query(question).asked(settings)
    query = Query(question, yes_no=yes_no, choices=tuple(choices or ()), max_tokens=max_tokens or 0)
    query.check(settings)
    reports: list[Report] = []
    with reporting(reports), ExitStack() as cleanup:
        executor = cluster_executor(scheduler) if scheduler else LocalExecutor(cleanup)
        sources = sample_sources(bags, settings, cleanup, topic=topic, camera=camera, every=every)
        if output_bag:
            check_bag_folder(output_bag)
            _warn_of_overlap(sources, output_bag)
        check_outputs([jsonl, *with_incomplete(html, output_bag)], [*bags, params_file])
        log = open_result_log(jsonl, query, settings) if jsonl else None
        if log:
            cleanup.callback(log.close)
        planned = sum(len(sampled.numbers) for sampled in sources)
        files: dict[Path, _Collector] = {}
        with needs('bags'):
            if html:
                from axvlm_ros.replay.reports.page import ReplayPage

                files[html] = ReplayPage(query, settings, planned)
            if output_bag:
                from axvlm_ros.replay.reports.descriptions import DescriptionBag

                files[output_bag] = DescriptionBag(query)

        advance = cleanup.enter_context(progress_bar(planned))
        descriptions = describe(sources, query, settings, executor, log, thumbnails=bool(html))
        answered, error = False, ''
        for description in cleanup.enter_context(closing(descriptions)):
            for file in files.values():
                file.add(description)
            if description.answer.ok and not answered:  # Only now is there anything to report.
                reports += [sparing(path, file.write) for path, file in files.items()]
            answered, error = answered or description.answer.ok, description.answer.error
            out.print(escape_terminal(_line(description, with_source=len(sources) > 1)))
            advance()
            if output_is_lost() and not (log or files):  # As after `| head`.
                return
        if not answered:
            raise BadFrameError(f'No frame could be described. {error}')


class _Collector(Protocol):
    def add(self, description: 'Description', /) -> None: ...

    def write(self, path: Path, cause: str, /) -> None: ...


def _line(description: 'Description', *, with_source: bool) -> str:
    answer = description.answer
    source = f'{description.sampled.source.path} ' * with_source
    file = f'{description.file}  ' * bool(description.file)
    text = summary(answer) if answer.ok else f'[{answer.status.name}] {answer.error}'
    return f'{source}{description.seconds:8.3f} s  {file}{" ".join(text.split())}'


def _warn_of_overlap(sources: Sequence['SampledSource'], output_bag: Path) -> None:
    spans = sorted(
        (*each.source.times(each.binding.topic)[[0, -1]], str(each.source.path)) for each in sources
    )
    for (_, end, one), (start, _, other) in pairwise(spans):
        if start <= end:
            logger.warning(
                "'%s' and '%s' cover the same times, so '%s' mixes their answers. Replay each "
                'into a bag of its own.',
                *(one, other, output_bag),
            )
            return
