"""YAML parsed by the type that each key expects, with the file and line in every error.

YAML's implicit typing is never used: to it `no` is false, `1e1` is text and `1:30` is 90.
"""

import math
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import yaml

from axvlm_ros.errors import BadRequestError, did_you_mean


@dataclass(frozen=True)
class Field:
    """A value in a file, and its name in error messages."""

    path: Path
    name: str
    node: yaml.Node

    @property
    def location(self) -> str:
        return f'{self.path}:{self.node.start_mark.line + 1}'

    def error(self, message: str) -> BadRequestError:
        return BadRequestError(f'{self.location}: {message}')

    def mapping(
        self, keys: Collection[str], within: tuple[yaml.Node, ...] = ()
    ) -> dict[str, 'Field']:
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
                    if other.node in (*within, self.node):
                        raise key.error(f'{self.name} merges itself; merge another.')
                    merged = other.mapping(keys, (*within, self.node)) | merged
            elif name not in keys:
                hint = did_you_mean(name.lower(), keys) or f' Use {", ".join(keys)}.'
                raise key.error(f"{self.name} has no key '{name}'.{hint}")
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
            raise self.error(f"{self.name} is '{self.text()}'; write a plain number {allowed}.")
        return value


def read_yaml(path: Path, name: str) -> Field:
    try:
        node = yaml.compose(path.read_bytes(), yaml.SafeLoader)
    except OSError as error:
        raise BadRequestError(f'Cannot read {path}: {error.strerror}. Check the path.') from error
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise BadRequestError(
            f'{path}:{line}: this is not valid YAML: {error.problem}. '
            'Indent with spaces, and put quotes around text that holds a colon.'
        ) from error
    except yaml.YAMLError as error:
        raise BadRequestError(f'{path} is not a text file in UTF-8; save it as one.') from error
    except RecursionError:
        raise BadRequestError(
            f'{path} is nested too deeply to be {name}. Check the path.'
        ) from None
    if node is None:
        raise BadRequestError(f'{path}:1: {name} is empty, so it would test nothing.')
    return Field(path, name, node)
