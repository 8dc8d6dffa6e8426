"""`axvlm replay`: what the robot would have said, all through its recordings."""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.ask import summary
from axvlm_ros.cli.options import Camera, Model, ParamsFile, Topic, read_settings
from axvlm_ros.cli.runs import Html, Scheduler, cluster_executor, finite, progress_bar
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.dispatch import Query
from axvlm_ros.errors import BadFrameError
from axvlm_ros.extras import needs
from axvlm_ros.replay.reports.files import check_outputs


def replay(
    bags: Annotated[list[Path], typer.Argument(metavar='BAG...', help='Bag folders or files.')],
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
        Path | None, typer.Option(help='Write the descriptions to this MCAP file.')
    ] = None,
    scheduler: Scheduler = None,
    model: Model = None,
    params_file: ParamsFile = None,
) -> None:
    """Describe recordings, a frame every so often."""
    with needs('bags'):
        from axvlm_ros.replay.describing import describe, open_result_log, sample_bags
        from axvlm_ros.replay.executors import LocalExecutor
        from axvlm_ros.replay.reports.descriptions import description_bag
        from axvlm_ros.replay.reports.page import ReplayPage

    settings = read_settings(model, params_file)
    query = Query(Query(question).asked(settings), yes_no=yes_no, max_tokens=max_tokens or 0)
    query.check(settings)
    page = ReplayPage(settings)
    answered, error = False, ''
    with ExitStack() as cleanup:
        executor = cluster_executor(scheduler) if scheduler else LocalExecutor(cleanup)
        sampled_bags = sample_bags(bags, settings, cleanup, topic=topic, camera=camera, every=every)
        check_outputs([jsonl, html, output_bag], [*bags, params_file])
        result_log = open_result_log(jsonl, query, settings) if jsonl else None
        record = cleanup.enter_context(description_bag(output_bag)) if output_bag else None
        advance = cleanup.enter_context(
            progress_bar(sum(len(sampled.numbers) for sampled in sampled_bags))
        )
        descriptions = describe(sampled_bags, query, settings, executor, result_log)
        for description in cleanup.enter_context(closing(descriptions)):
            frame, answer = description.task.frame, description.answer
            bag = f'{description.sampled.bag.path} ' if len(sampled_bags) > 1 else ''
            text = summary(answer) if answer.ok else f'[{answer.status.name}] {answer.error}'
            out.print(escape_terminal(f'{bag}{frame.seconds:8.3f} s  {" ".join(text.split())}'))
            if record and answer.ok:
                record(frame.time_ns, answer.text)
            if html:
                page.add(description)
            answered, error = answered or answer.ok, answer.error
            advance()
        if not answered:
            raise BadFrameError(f'No frame could be described. {error}')
    if html:
        page.write(html)
