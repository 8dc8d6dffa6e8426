"""The parameter file beside a recorded spec: what shaped the node's answers."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from axvlm_ros.backends.server.redaction import without_secrets
from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.params.parser import parse_params_file, values_of
from axvlm_ros.params.writer import params_text

_EXTRA_BODY = 'server.extra_body'
# The rotation, max_tokens and min_score are in each check, so that it runs without this file.
_NAMES = (
    'model', 'tokenizer', 'max_tiles', 'min_confidence', 'temperature', 'top_k', 'top_p',
    'repetition_penalty', 'seed', 'cpu.low_memory', 'cpu.resolution', 'npu.channel_order',
    'server.model', 'server.max_side', 'finder.model', 'finder.cpu_model', 'pack_questions',
    'reuse_prefix', 'drafts', _EXTRA_BODY,
)  # fmt: skip


def shareable_text(values: Mapping[str, Any], node: str = '/**') -> str:
    """A parameter file of values by name, without those that may hold a secret."""
    left_out = f"    # Add the node's {_EXTRA_BODY} here. It may hold a secret.\n"
    return params_text(_shareable(values), node) + left_out * bool(values.get(_EXTRA_BODY))


def params_file(settings: Settings) -> str:
    header = "# What shaped the node's answers. Give it to `axvlm test` as --params-file.\n"
    return header + shareable_text(_values(settings))


def has_params(path: Path, settings: Settings) -> bool:
    """Whether that file sets the same, whatever else its user has added."""
    try:
        found = values_of(parse_params_file(path).sections)
    except BadRequestError:
        return False
    return all(found.get(name) == value for name, value in _shareable(_values(settings)).items())


def _values(settings: Settings) -> dict[str, Any]:
    table = settings.table()
    return {name: table[name][1] for name in _NAMES}


def _shareable(values: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: without_secrets(value) if name == 'model' else value
        for name, value in values.items()
        if name != _EXTRA_BODY
    }
