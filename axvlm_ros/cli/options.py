"""The options that several verbs share."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.dispatch import Settings, read_params_file
from axvlm_ros.errors import BadRequestError

logger = logging.getLogger(__name__)

_MAX_WARNINGS = 50  # Each searches all parameters for the nearest name.

Model = Annotated[
    str | None,
    typer.Option(
        '--model',
        help='A folder, a Hugging Face name or the URL of a server.',
        show_default='SmolVLM2-500M',
    ),
]
ParamsFile = Annotated[
    Path | None,
    typer.Option('--params-file', help="The node's YAML, for the same model and settings."),
]
Node = Annotated[
    str | None,
    typer.Option(
        '--node',
        help='The node whose sections of the --params-file count, such as /robot1/vlm.',
        show_default='/vlm',
    ),
]
Topic = Annotated[
    str | None, typer.Option('--topic', help="A bag's camera, where several could be meant.")
]
Camera = Annotated[str | None, typer.Option('--camera', help='A camera of the --params-file.')]


def read_settings(model: str | None, params_file: Path | None, node: str | None = None) -> Settings:
    """The node's settings as the file gives them; `--model` wins over the file."""
    if node is not None and not params_file:
        raise BadRequestError('--node chooses the sections of a --params-file. Give one.')
    values = read_params_file(params_file, node) if params_file else {}
    settings = Settings.read(values | ({'model': model} if model else {}))
    known = settings.table()
    unknown = [name for name in values if name not in known]
    for warning in settings.warnings(unknown[:_MAX_WARNINGS]):
        logger.warning('%s: %s', params_file, warning)
    if (more := len(unknown) - _MAX_WARNINGS) > 0:
        logger.warning('%s: %d more names are ignored.', params_file, more)
    return settings
