"""The parameter file beside a recorded spec: what shaped the node's answers."""

from pathlib import Path
from typing import Any

from axvlm_ros.backends.server.redaction import without_secrets
from axvlm_ros.dispatch import Settings
from axvlm_ros.errors import BadRequestError
from axvlm_ros.params.parser import parse_params_file, values_of
from axvlm_ros.params.writer import params_text

# The rotation, max_tokens and min_score are in each check, so that it runs without this file.
_NAMES = (
    'model', 'tokenizer', 'max_tiles', 'min_confidence', 'temperature', 'top_k', 'top_p',
    'repetition_penalty', 'seed', 'cpu.low_memory', 'cpu.resolution', 'npu.channel_order',
    'server.model', 'server.max_side', 'finder.model', 'finder.cpu_model', 'pack_questions',
    'reuse_prefix',
)  # fmt: skip


def params_file(settings: Settings) -> str:
    header = "# What shaped the node's answers. Give it to `axvlm test` as --params-file.\n"
    left_out = "    # Add the node's server.extra_body here. It may hold a secret.\n"
    return header + params_text(_values(settings)) + left_out * bool(settings.server_extra_body)


def has_params(path: Path, settings: Settings) -> bool:
    """Whether that file sets the same, whatever else its user has added."""
    try:
        found = values_of(parse_params_file(path).sections)
    except BadRequestError:
        return False
    return all(found.get(name) == value for name, value in _values(settings).items())


def _values(settings: Settings) -> dict[str, Any]:
    table = settings.table()
    return {name: table[name][1] for name in _NAMES} | {'model': without_secrets(settings.model)}
