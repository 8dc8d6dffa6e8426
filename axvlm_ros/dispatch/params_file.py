"""The node's YAML parameter file, read without ROS."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from axvlm_ros.errors import BadRequestError

_SECTION = 'ros__parameters'


def read_params_file(path: Path) -> dict[str, Any]:
    """The values by parameter name, from the sections for a node called `vlm` or for any node.

    Where there is no such section, a file's only one is taken: the node was renamed.
    """
    try:
        document = yaml.safe_load(path.read_bytes())
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise BadRequestError(f'Cannot read the parameter file {path}: {error}') from error
    sections: dict[str, dict[str, Any]] = {}
    for keys, value in _leaves(document):
        if _SECTION in keys[:-1]:
            at = keys.index(_SECTION)
            sections.setdefault('/'.join(keys[:at]), {})['.'.join(keys[at + 1 :])] = value
    if not sections:
        raise BadRequestError(
            f"{path} sets no parameters. Put them under 'vlm:' and then '{_SECTION}:'."
        )
    shared = [node for node in sections if node.rpartition('/')[2] in ('*', '**')]
    others = [node for node in sections if node not in shared]
    ours = [node for node in others if node.rpartition('/')[2] == 'vlm'] or others
    if len(ours) > 1:
        raise BadRequestError(
            f'{path} has parameters for {", ".join(ours)}. Give a file with just one of them.'
        )
    chosen = [values for node, values in sections.items() if node in (*shared, *ours)]
    return {name: value for values in chosen for name, value in values.items()}


def _leaves(node: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _leaves(value, (*keys, str(key)))
    else:
        yield keys, node
