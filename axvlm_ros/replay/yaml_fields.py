"""YAML parsed by the type that each key expects, with the file and line in every error.

YAML's implicit typing is never used: to it `no` is false, `1e1` is text and `1:30` is 90.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from axvlm_ros.errors import BadRequestError, did_you_mean
from axvlm_ros.yaml_file import compose_file, line_of


@dataclass(frozen=True)
class Field:
    """A value in a file, and its name in error messages."""

    path: Path
    name: str
    node: yaml.Node

    @property
    def location(self) -> str:
        return f'{self.path}:{line_of(self.node)}'

    def error(self, message: str) -> BadRequestError:
        return BadRequestError(f'{self.location}: {message}')

    def mapping(self, keys: Collection[str]) -> dict[str, 'Field']:
        """Its fields, which must be among `keys`; merges (`<<: *other`) are followed."""
        if not isinstance(self.node, yaml.MappingNode):
            raise self.error(f'{self.name} must be `key: value` lines, with {", ".join(keys)}.')
        merged: dict[str, Field] = {}
        own: dict[str, Field] = {}
        for key_node, node in self.node.value:
            key = Field(self.path, 'a key', key_node)
            name = key.text()
            if name == '<<':
                for other in Field(self.path, name, node).items():
                    merged = other.mapping(keys) | merged
            elif name not in keys:
                hint = did_you_mean(name.lower(), keys) or f' Use {", ".join(keys)}.'
                raise key.error(f"{self.name} has no key '{name[:80]}'.{hint}")
            elif name in own:
                raise key.error(f"'{name}' is given twice in {self.name}; keep one.")
            else:
                own[name] = Field(self.path, f"'{name}'", node)
        return merged | own

    def items(self) -> list['Field']:
        """The members of a list; a lone value counts as a list of one."""
        if not isinstance(self.node, yaml.SequenceNode):
            return [self]
        if not self.node.value:
            raise self.error(f'{self.name} is an empty list; give at least one.')
        return [Field(self.path, self.name, node) for node in self.node.value]

    def text(self) -> str:
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.error(f'{self.name} must be one value; put quotes around it if it is text.')
        if self.node.tag.endswith(':null') or not self.node.value.strip():
            raise self.error(f'{self.name} is empty; give it a value.')
        return str(self.node.value).strip()

    def verbatim(self) -> str:
        """Its text, with any spaces that quotes keep at its ends."""
        text = self.text()
        return str(self.node.value) if getattr(self.node, 'style', None) in ('"', "'") else text

    def number(self, low: float = 0, high: float = math.inf) -> float:
        try:
            value = float(self.text())
        except ValueError:
            value = math.nan
        if not (low <= value <= high and math.isfinite(value)):
            allowed = f'of {low:g} or more' if high == math.inf else f'from {low:g} to {high:g}'
            raise self.error(
                f"{self.name} is '{self.text()[:80]}'; write a plain number {allowed}."
            )
        return value


def read_yaml(path: Path, name: str) -> Field:
    documents = [node for node in compose_file(path).documents if node.value != '']
    if not documents:
        raise BadRequestError(f'{path}:1: {name} is empty, so it would test nothing.')
    if len(documents) > 1:
        raise Field(path, name, documents[1]).error(
            f'{name} is one YAML document, and here is a second. Give each its own file.'
        )
    return Field(path, name, documents[0])
