"""A file's sections as rcl_yaml_param_parser reads them, its oddities included.

What that parser refuses is read as YAML means it, with a warning.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from axvlm_ros.errors import BadRequestError
from axvlm_ros.params.scalars import is_quoted, text_of, typed
from axvlm_ros.params.section import Section
from axvlm_ros.yaml_file import compose_file, line_of

PARAMETERS = 'ros__parameters'
MAX_NAME_LENGTH = 1000

_MERGE_TAG = 'tag:yaml.org,2002:merge'
_REFUSES = 'ROS refuses the whole file, so the robot will differ'
_MISREADS = 'ROS refuses or misreads the file, so the robot will differ'


@dataclass(frozen=True)
class ParamsFile:
    path: Path
    sections: list[Section]
    """In the order in which their keys first appear. A later one wins, however general."""
    faults: list[str]
    """The first of each kind, wherever in the file."""
    documents: list[yaml.Node]

    def sections_for(self, node: str) -> list[Section]:
        return [section for section in self.sections if section.matches(node)]

    def warnings(self, sections: Iterable[Section]) -> list[str]:
        overruled = [name for section in sections for name in section.overruled()]
        return self.faults + [
            f'{self.path}: {name!r} is given twice, and ROS does not take the later value. '
            'Give it once.'
            for name in overruled[:5]
        ]


def parse_params_file(path: Path) -> ParamsFile:
    file, parser = compose_file(path), _Parser(path)
    if file.libyaml_error:
        parser.faults[''] = (
            f"{path}: ROS's YAML parser stops here: {file.libyaml_error}. "
            f'Write that line plainly. {_REFUSES}.'
        )
    if file.first_alias:
        parser.fault(file.first_alias, 'ROS has no aliases (*name). Write the values out.')
    for document in file.documents:
        parser.read_nodes(document)
    sections, faults = list(parser.sections.values()), list(parser.faults.values())
    return ParamsFile(path, sections, faults, file.documents)


def values_of(sections: Iterable[Section]) -> dict[str, Any]:
    return {name: value for section in sections for name, value in section.values().items()}


class _Parser:
    """Its walks return the prefix as ROS leaves it, which is not always as it found it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self.sections: dict[str, Section] = {}
        self.faults: dict[str, str] = {}

    def fault(self, line: int, what: str, outcome: str = _REFUSES) -> None:
        self.faults.setdefault(what, f'{self._path}:{line}: {what} {outcome}.')

    def read_nodes(self, node: yaml.Node, above: str = '') -> str:
        if not isinstance(node, yaml.MappingNode):
            self.fault(line_of(node), f'This value is outside {PARAMETERS}. Move or remove it.')
            return above
        prefix, is_closed = above, False
        for key, line, value in self._pairs(node):
            if is_closed:
                self.fault(
                    line,
                    f'This key follows {PARAMETERS} at its level. Give it a section of its own.',
                    'A ROS from before August 2025 refuses or misreads the file',
                )
            name = self._joined(above, prefix, '/', key, line)
            if key.startswith(PARAMETERS):
                is_closed = True
                self._read_section(prefix, line, value)
            else:
                prefix = _outer(above, self.read_nodes(value, name), '/')
        return prefix

    def _read_section(self, key: str, line: int, node: yaml.Node) -> None:
        section = self.sections.setdefault(key, Section(key))
        if not section.is_valid:
            self.fault(line, "These parameters are under no valid node name. Write '/**/vlm:'.")
        if isinstance(node, yaml.MappingNode):
            self._read_parameters(section, node)
        else:
            self.fault(line, f'{PARAMETERS} holds no `name: value` lines. Remove the section.')

    def _read_parameters(self, section: Section, node: yaml.MappingNode, above: str = '') -> str:
        group = above
        for key, line, value in self._pairs(node):
            name = self._joined(above, group, '.', key, line)
            entry = section.add(name, group)
            if not isinstance(value, yaml.MappingNode):
                section.assign(entry, self._value(value, line))
            elif not value.value:
                self.fault(line, 'This is an empty group, {}. Remove it.', _MISREADS)
            else:
                group = _outer(above, self._read_parameters(section, value, name), '.')
        return group

    def _value(self, node: yaml.Node, line: int) -> Any:
        if isinstance(node, yaml.ScalarNode):
            if node.value or is_quoted(node):
                return typed(node)
            self.fault(line, 'This has no value. Remove it, or write "" or [""].')
            return None
        if not all(isinstance(item, yaml.ScalarNode) for item in node.value):
            self.fault(line, 'This list holds lists or keys. Make it flat.', _MISREADS)
            return [None] * len(node.value)
        values = [self._value(item, line) for item in node.value]
        if len({type(value) for value in values if value is not None}) > 1:
            self.fault(line, 'This list mixes types. Quote its texts, and write 1.0 beside 0.5.')
        return values or None

    def _pairs(self, node: yaml.MappingNode) -> list[tuple[str, int, yaml.Node]]:
        """Each key, its line and its value. Keys may repeat, but not those that `<<` merges in."""
        own: list[tuple[str, int, yaml.Node]] = []
        merged: dict[str, tuple[str, int, yaml.Node]] = {}
        for key, value in node.value:
            line = line_of(key)
            if not isinstance(key, yaml.ScalarNode):
                raise BadRequestError(f'{self._path}:{line}: a key must be one value. Quote it.')
            others = value.value if isinstance(value, yaml.SequenceNode) else [value]
            if key.tag == _MERGE_TAG and all(isinstance(o, yaml.MappingNode) for o in others):
                self.fault(line, 'ROS has no merges (<<). Write the values out.', _MISREADS)
                for other in others:
                    for pair in reversed(self._pairs(other)):
                        merged.setdefault(pair[0], pair)
                continue
            if not key.value:
                self.fault(line, 'This key is empty. Name it.')
            own.append((text_of(key), line, value))
        taken = {key for key, _, _ in own}
        return [pair for key, pair in reversed(merged.items()) if key not in taken] + own

    def _joined(self, above: str, prefix: str, separator: str, key: str, line: int) -> str:
        if prefix.rstrip('/') != above.rstrip('/'):
            self.fault(
                line,
                f"A nested key above this one has a '{separator}' in it. Nest each of its parts.",
                'Until then, ROS files this key under the wrong name, and so does axvlm',
            )
        is_open = not above or (separator == '/' and prefix.endswith('/'))
        name = prefix + key if is_open else prefix + separator + key
        if len(name) > MAX_NAME_LENGTH:
            raise BadRequestError(
                f'{self._path}:{line}: with the keys above it, this name has {len(name):,} '
                f'characters; the limit is {MAX_NAME_LENGTH:,}. Shorten it.'
            )
        return name


def _outer(above: str, inner: str, separator: str) -> str:
    """After a nested key, ROS drops one part of the prefix, however many that key added."""
    return inner.rpartition(separator)[0] if above else ''
