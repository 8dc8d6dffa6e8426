"""The options that several verbs share."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from axvlm_ros.dispatch import Settings, read_params_file

logger = logging.getLogger(__name__)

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
    values = read_params_file(params_file) if params_file else {}
    settings = Settings.read(values | ({'model': model} if model else {}))
    for warning in settings.warnings(values):
        logger.warning('%s: %s', params_file, warning)
    return settings
