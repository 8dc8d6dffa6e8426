"""`axvlm ask`: one question about a picture, or about a moment of a bag."""

import json
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.cli.options import Model, ParamsFile, Topic, read_settings
from axvlm_ros.cli.terminal import escape_terminal, out
from axvlm_ros.dispatch import Query, Scene, Settings, answer_all
from axvlm_ros.engine import Answer
from axvlm_ros.errors import BadRequestError, VlmError
from axvlm_ros.frames import as_rgb
from axvlm_ros.loading import load
from axvlm_ros.replay import is_bag, scene_at
from axvlm_ros.replay.search.wording import box_words, not_found


def ask(
    source: Annotated[Path, typer.Argument(help='A picture or a bag.')],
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
    at: Annotated[float | None, typer.Option(help="Seconds from the bag's start.")] = None,
    as_json: Annotated[bool, typer.Option('--json', help='Print the whole answer.')] = False,
    model: Model = None,
    params_file: ParamsFile = None,
) -> None:
    """Ask about a picture, or about a moment of a bag."""
    query = Query(
        question,
        yes_no=yes_no,
        choices=choices or (),
        json_schema=_read_schema(json_schema) if json_schema else '',
        locate=locate,
        max_tokens=max_tokens or 0,
    )
    settings = read_settings(model, params_file)
    query.check(settings)
    scene = _scene(source, topic, at, settings)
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


def _read_schema(path: Path) -> str:
    try:
        data = path.read_bytes()
        return data.decode(json.detect_encoding(data)) or ' '  # Empty would mean free text.
    except (OSError, UnicodeDecodeError) as error:
        raise BadRequestError(f'Cannot read the schema {path}: {error}.') from error


def _scene(source: Path, topic: str | None, at: float | None, settings: Settings) -> Scene:
    if is_bag(source):
        return scene_at(source, settings, topic, at or 0.0)
    picture = as_rgb(source)
    if topic or at is not None:
        raise BadRequestError(f'{source} is a picture; --topic and --at are for bags.')
    return Scene.of_picture(picture)
