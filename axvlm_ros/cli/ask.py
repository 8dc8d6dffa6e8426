"""`axvlm ask`: one question about a picture, or about a moment of a recording."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.options import Camera, Model, Node, ParamsFile, Topic, read_settings
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.dispatch import Query, answer_all
from axvlm_ros.engine import Answer, Roi
from axvlm_ros.errors import VlmError
from axvlm_ros.loading import load
from axvlm_ros.replay import scene_at
from axvlm_ros.replay.json_spec import read_schema_file
from axvlm_ros.replay.regions import parse_roi
from axvlm_ros.replay.search.wording import box_words, not_found


def ask(
    source: Annotated[Path, typer.Argument(help='A picture, a folder of them, a video or a bag.')],
    question: Annotated[str, typer.Argument(help='By default: What is in front of me?')] = '',
    yes_no: Annotated[bool, typer.Option('--yes-no', help='Answer yes or no.')] = False,
    choices: Annotated[
        list[str] | None, typer.Option('--choice', help='An answer to choose from; repeat it.')
    ] = None,
    json_schema: Annotated[
        Path | None, typer.Option('--schema', help='Answer in JSON to this schema.')
    ] = None,
    locate: Annotated[bool, typer.Option('--locate', help='Box what the question names.')] = False,
    max_tokens: Annotated[int | None, typer.Option(min=1, help='The longest answer.')] = None,
    topic: Topic = None,
    at: Annotated[float | None, typer.Option(help="Seconds from the recording's start.")] = None,
    as_json: Annotated[bool, typer.Option('--json', help='Print the whole answer.')] = False,
    model: Model = None,
    params_file: ParamsFile = None,
    roi: Annotated[
        str | None,
        typer.Option(
            metavar='X,Y,WIDTH,HEIGHT', help="Look only there, in the camera's own pixels."
        ),
    ] = None,
    camera: Camera = None,
    node: Node = None,
) -> None:
    """Ask about a picture, or about a moment of a recording."""
    query = Query(
        question,
        yes_no=yes_no,
        choices=choices or (),
        json_schema=read_schema_file(json_schema) if json_schema else '',
        locate=locate,
        roi=Roi() if roi is None else parse_roi(roi),
        max_tokens=max_tokens or 0,
    )
    settings = read_settings(model, params_file, node)
    query.check(settings)
    scene = replace(scene_at(source, settings, topic, at, camera), roi=query.roi)
    scene.pictures()  # A bad frame is told before the model loads.
    streams = query.is_free_text and not as_json
    with load(settings.model, **settings.options) as vlm:
        [answer] = answer_all(vlm, scene, [query], settings, on_piece=_write if streams else None)
    if as_json:
        print(json.dumps(answer.to_json()))
    elif answer.ok:
        out.print('' if streams else escape_terminal(_in_words(query, answer)))
    if not answer.ok:
        raise VlmError(answer.error)


def summary(answer: Answer) -> str:
    """The text; for a decision, with every probability; for `locate`, the boxes."""
    if answer.regions:
        return '\n'.join(f'{region.label}: {box_words(region.roi)}' for region in answer.regions)
    if not answer.probabilities:
        return answer.text
    pairs = zip(answer.choices, answer.probabilities, strict=True)
    return f'{answer.choice or "unsure"} ({", ".join(f"{c} {p:.2f}" for c, p in pairs)})'


def _in_words(query: Query, answer: Answer) -> str:
    if query.locate and not answer.regions and not answer.text:
        return f'{not_found([query.question])}.'
    return summary(answer)


def _write(piece: str) -> None:
    out.print(escape_terminal(piece), end='')
