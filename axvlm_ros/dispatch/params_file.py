"""The parameters that a YAML file gives the node, found without ROS."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import SafeConstructor

from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.errors import BadRequestError, spelled
from axvlm_ros.params.parser import PARAMETERS, ParamsFile, parse_params_file, values_of
from axvlm_ros.params.section import NAME, WILDCARDS, Section, parts_of

logger = logging.getLogger(__name__)

_NAME = 'vlm'
_MAX_LISTED = 8


def read_params_file(path: Path, node: str | None = None) -> dict[str, Any]:
    """The values by parameter name that ROS gives the node of that full name, by default /vlm.

    Where the robot would differ, as for a file that ROS refuses, a warning is logged.
    """
    if node is not None and not re.fullmatch(rf'/?{NAME}(/{NAME}){{0,63}}', node):
        raise BadRequestError(
            f"{spelled('node')} is {node[:80]!r}; write a node's full name, such as /robot1/vlm."
        )
    file = parse_params_file(path)
    if not file.sections:
        raise BadRequestError(
            f"{path} sets no parameters. Put them under '/**/vlm:' and then '{PARAMETERS}:'."
        )
    sections, doubt = _of_node(file, node) if node else _of_default_node(file)
    values = values_of(sections)
    if not node and (refusal := _refusal(values)):
        differs = f'gives /{_NAME} values that it refuses, so the robot will differ: {refusal}'
        if (lax := _lax_values(file, sections)) is not None:
            values, doubt = lax, f'{differs} Meanwhile they are read as plain YAML.'
        elif (lax := _lax_values(file)) is not None:
            values, doubt = lax, f"{differs} Meanwhile other nodes' sections are read too."
    for warning in file.warnings(sections):
        logger.warning('%s', warning)
    if doubt:
        logger.warning('%s %s', path, doubt)
    return values


def section_key(path: Path | None, node: str | None = None) -> str:
    """The key under which more values reach the node that `read_params_file` reads for."""
    if node:
        return f'/{node.lstrip("/")}'
    sections = _of_default_node(parse_params_file(path))[0] if path else []
    named = [section for section in sections if section.node_name not in WILDCARDS]
    return (named or sections)[-1].key if sections else f'/**/{_NAME}'


def _of_node(file: ParamsFile, node: str) -> tuple[list[Section], str]:
    """Its sections, and what the user should know of the choice."""
    if sections := file.sections_for(node):
        return sections, ''
    return [], (
        f'has no section for /{node.lstrip("/")}, so none of it is used. '
        f'It has {_listed(file.sections)}. {_advice()}.'
    )


def _of_default_node(file: ParamsFile) -> tuple[list[Section], str]:
    """/vlm, unless the file is plainly for one robot's vlm, or for one node of another name."""
    ours = file.sections_for(_NAME)
    others = [each for each in file.sections if not each.matches(_NAME) and each.values()]
    namesakes = [section for section in others if section.node_name == _NAME]
    is_named = any(section.node_name == _NAME for section in ours)
    skipped = namesakes if is_named else namesakes or others
    if ours and not skipped:
        return ours, ''
    is_one = len({tuple(section.parts) for section in skipped}) == 1
    if is_one and not is_named and (namesakes or not ours):
        return file.sections_for(skipped[0].key), (
            f'has no section that names /{_NAME}, so it is read for {_listed(skipped[:1])}. '
            f'ROS gives that section to no other node, so the robot will differ if its node is '
            f"/{_NAME}. {_advice()}, or write '/**/{_NAME}:'."
        )
    if ours:
        return ours, f'is read for /{_NAME}, so without {_listed(skipped)}. {_advice()}.'
    are_strangers = not namesakes and any(each.node_name not in WILDCARDS for each in others)
    if are_strangers and _lax_values(file) is None:
        raise BadRequestError(
            f'{file.path} has parameters for {_listed(others)}, not for /{_NAME}. {_advice()}.'
        )
    return _of_node(file, _NAME)


def _advice() -> str:
    return f"Set '{spelled('node')}' to the node's full name"


def _listed(sections: Sequence[Section]) -> str:
    keys = ', '.join(section.key[:80] or "''" for section in sections[:_MAX_LISTED])
    return keys + (', ...' if len(sections) > _MAX_LISTED else '')


def _refusal(values: dict[str, Any]) -> str:
    try:
        Settings.read(values)
    except BadRequestError as error:
        return str(error)
    return ''


def _lax_values(file: ParamsFile, only: Sequence[Section] = ()) -> dict[str, Any] | None:
    """As version 0.1.0 read the file, if it did: with YAML's types, and ignoring namespaces.

    Stored files must still open, also with `watches: null` or `timeout: 1:30`.
    """
    try:
        [document] = map(SafeConstructor().construct_document, file.documents)
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, OverflowError):
        return None  # PyYAML raises each of these for a value that does not fit its tag.
    sections: dict[str, dict[str, Any]] = {}
    for keys, value in _leaves(document):
        if PARAMETERS in keys[:-1]:
            at = keys.index(PARAMETERS)
            sections.setdefault('/'.join(keys[:at]), {})['.'.join(keys[at + 1 :])] = value
    if only:
        wanted = [section.parts for section in only]
        sections = {key: values for key, values in sections.items() if parts_of(key) in wanted}
    named = {key for key in sections if key.rpartition('/')[2] not in WILDCARDS}
    ours = {key for key in named if key.rpartition('/')[2] == _NAME} or named
    chosen = [values for key, values in sections.items() if key in ours or key not in named]
    values = {name: value for values in chosen for name, value in values.items()}
    return None if not sections or len(ours) > 1 or _refusal(values) else values


def _leaves(node: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(node, dict):
        for key, value in node.items():
            yield from _leaves(value, (*keys, str(key)))
    else:
        yield keys, node
