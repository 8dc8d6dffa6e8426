"""`axvlm find`: where things are in a picture, and when and where a recording saw them."""

import json
import logging
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.options import Camera, Model, Node, ParamsFile, Topic, read_settings
from axvlm_ros.cli.runs import Html, Scheduler, finite, progress_bar
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.errors import BadRequestError
from axvlm_ros.extras import needs
from axvlm_ros.replay.reports.files import check_outputs
from axvlm_ros.replay.search.cache import DEFAULT_MB
from axvlm_ros.replay.search.recordings import DEFAULT_EVERY, Selection
from axvlm_ros.replay.search.results import Result, Search
from axvlm_ros.replay.search.searching import DEFAULT_COUNT, search
from axvlm_ros.replay.search.wording import counted, sighting_words, to_json

logger = logging.getLogger(__name__)


def find(
    source: Annotated[Path, typer.Argument(help='A bag, a video, a picture or a folder of them.')],
    things: Annotated[
        list[str] | None,
        typer.Argument(
            metavar='[THING]...',
            help='Put quotes around a name of several words. With none, the model names them.',
        ),
    ] = None,
    at: Annotated[
        float | None, typer.Option(help="Only this moment, in seconds from the recording's start.")
    ] = None,
    every: Annotated[
        float, typer.Option(min=0, callback=finite, help='Seconds between frames; 0 takes all.')
    ] = DEFAULT_EVERY,
    count: Annotated[
        int, typer.Option(min=0, help='The most results for each thing; 0 gives all.')
    ] = DEFAULT_COUNT,
    min_score: Annotated[
        float | None,
        typer.Option(min=0, max=1, callback=finite, help='Below it, a thing is absent.'),
    ] = None,
    each_frame: Annotated[
        bool, typer.Option('--each-frame', help='Not just the best frame of each time in view.')
    ] = False,
    topic: Topic = None,
    camera: Camera = None,
    depth_topic: Annotated[
        str | None, typer.Option(help='Depth that is registered to the camera, for positions.')
    ] = None,
    as_json: Annotated[bool, typer.Option('--json', help='Print a JSON list.')] = False,
    html: Html = None,
    cache_mb: Annotated[
        float, typer.Option(min=0, callback=finite, help='Disk for encoded frames; 0 uses none.')
    ] = DEFAULT_MB,
    scheduler: Scheduler = None,
    model: Model = None,
    params_file: ParamsFile = None,
    node: Node = None,
) -> None:
    """Find things in a picture, or all through a recording."""
    if html:
        with needs('bags'):
            from axvlm_ros.replay.reports.contact_sheet import write_contact_sheet
    if scheduler and not things:
        raise BadRequestError('--scheduler searches for things that you name. Name one.')
    if path := next((thing for thing in things or () if _is_source(thing)), None):
        raise BadRequestError(
            f"'{path}' is a file, not a thing. Give one source: for several, give their folder."
        )
    settings = read_settings(model, params_file, node)
    if min_score is not None:
        settings = replace(settings, finder_min_score=min_score)
    check_outputs([html], [source, params_file])
    found = search(
        source,
        things or (),
        settings,
        Selection(at, every, topic, camera, depth_topic),
        count=count,
        each_frame=each_frame,
        scheduler=scheduler,
        cache_mb=cache_mb,
        thumbnails=bool(html),
        progress=progress_bar,
    )
    _show(found, as_json)
    if html:
        write_contact_sheet(html, source, settings, found)


def _is_source(thing: str) -> bool:
    """As from a shell's `*.jpg`. A file that is merely called 'cup' is no sign of that."""
    is_there = os.path.exists(thing)  # noqa: PTH110 - Path's raises for a long name.
    return is_there and ('.' in thing or os.sep in thing)


def _show(found: Search, as_json: bool) -> None:
    if found.recording.is_whole:
        logger.info(
            'Searched %s: %s encoded, %s from the cache.',
            *(counted(found.searched, 'frame'), f'{found.encoded:,}', f'{found.cached:,}'),
        )
    for warning in found.warnings:
        logger.warning('%s', warning)
    if as_json:
        rows = [to_json(result.sighting, result.seconds) for result in found.results]
        print(json.dumps(rows, allow_nan=False))
        for seconds, file in {r.seconds: r.file for r in found.results if r.file}.items():
            logger.info('Time %d is %s', seconds, file)
    else:
        for line in filter(None, [*map(_line, found.results), found.absence]):
            out.print(escape_terminal(line))
    if left_out := found.left_out.total():
        logger.info('%s not shown; --count 0 shows all.', counted(left_out, 'weaker result'))


def _line(result: Result) -> str:
    when = result.when if result.file else f'{result.when:>10}'
    stay = f'; {result.stay}' if result.stay else ''
    return f'{when}  ' * bool(result.when) + f'{sighting_words(result.sighting)}{stay}'
