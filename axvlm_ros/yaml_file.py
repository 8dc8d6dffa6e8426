"""The one reader of YAML files. It bounds what a file may unfold to, so its callers need not.

The launch files import it outside the venv, so it needs nothing but PyYAML.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from yaml.composer import Composer
from yaml.constructor import BaseConstructor
from yaml.resolver import Resolver

from axvlm_ros.errors import BadRequestError

MAX_BYTES = 4_000_000
MAX_VALUES = 200_000
MAX_DEPTH = 64

TEXT_TAG = 'tag:yaml.org,2002:str'

_LONGEST_NUMBER = 1000
_LIBYAML = getattr(yaml, 'CBaseLoader', yaml.BaseLoader)


@dataclass(frozen=True)
class YamlFile:
    documents: list[yaml.Node]
    first_alias: int | None
    """Its line."""
    libyaml_error: str
    """Why libyaml, which ROS reads with, refuses a file that PyYAML's own parser takes."""


def compose_file(path: Path) -> YamlFile:
    try:
        with path.open('rb') as file:
            data = file.read(min(path.stat().st_size or MAX_BYTES, MAX_BYTES) + 1)  # A pipe's is 0.
    except OSError as error:
        raise BadRequestError(f'Cannot read {path}: {error.strerror}. Check the path.') from error
    if len(data) > MAX_BYTES:
        raise BadRequestError(
            f'{path} is larger than {MAX_BYTES / 1e6:g} MB, the limit for YAML. '
            'Check the path, or split the file.'
        )
    try:
        try:
            return _BoundedComposer(path, _LIBYAML(data)).compose()
        except yaml.MarkedYAMLError as error:
            return _BoundedComposer(path, yaml.BaseLoader(data)).compose(_cause(error))
    except yaml.MarkedYAMLError as error:
        raise BadRequestError(
            f'{path}:{_line(error)}: this is not valid YAML: {_cause(error)}. {_remedy(data)}'
        ) from error
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # The last two: '\\Uffffffff'.
        raise BadRequestError(f'{path} is not a text file in UTF-8; save it as one.') from error


def load_file(path: Path) -> Any:
    """The first document as dicts, lists and text, with no numbers; None if there is none."""
    documents = compose_file(path).documents
    try:
        return BaseConstructor().construct_document(documents[0]) if documents else None
    except yaml.MarkedYAMLError as error:
        raise BadRequestError(f'{path}:{_line(error)}: a key must be one value.') from error


def line_of(node: Any) -> int:
    """Of a node or an event."""
    return int(node.start_mark.line) + 1


def _line(error: yaml.MarkedYAMLError) -> int:
    return error.problem_mark.line + 1 if error.problem_mark else 1


def _cause(error: yaml.MarkedYAMLError) -> str:
    return f'{str(error.problem)[:200]} at line {_line(error)}'


def _remedy(data: bytes) -> str:
    before, no_break_space, _ = data.partition('\xa0'.encode())  # As pasted from a web page.
    line = before.count(b'\n') + 1
    hint = f' Line {line} has a no-break space; type a plain one.' if no_break_space else ''
    return f'Indent with spaces, and put quotes around text that holds a colon.{hint}'


class _BoundedComposer(Composer, Resolver):
    """Counts an alias as all that it stands for, as any walk over the nodes will meet it."""

    def __init__(self, path: Path, parser: Any) -> None:
        Composer.__init__(self)
        Resolver.__init__(self)
        self.check_event, self.get_event = parser.check_event, parser.get_event
        self.peek_event = parser.peek_event
        self._path = path
        self._first_alias: int | None = None
        self._values = self._characters = self._depth = self._deepest = 0
        self._anchored: dict[yaml.Node, tuple[int, int, int]] = {}  # Values, characters, levels.

    def compose(self, libyaml_error: str = '') -> YamlFile:
        documents: list[Any] = []
        while self.check_node():
            documents.append(self.get_node())
        return YamlFile(documents, self._first_alias, libyaml_error)

    def compose_node(self, parent: Any, index: Any) -> Any:
        event = self.peek_event()
        if isinstance(event, yaml.AliasEvent):
            return self._follow(event, super().compose_node(parent, index))
        self.anchors.pop(event.anchor, None)  # YAML lets a name be used again; PyYAML does not.
        values, characters, deepest = self._values, self._characters, self._deepest
        self._deepest = 0
        self._count(event, 1, len(getattr(event, 'value', '')), 1)
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor:
            levels = self._deepest - self._depth
            self._anchored[node] = self._values - values, self._characters - characters, levels
        self._deepest = max(self._deepest, deepest)
        if isinstance(node, yaml.ScalarNode):
            if event.tag == TEXT_TAG and node.value:
                node.style = '"'  # A node does not tell whether its tag was written or guessed.
            if len(node.value) > _LONGEST_NUMBER:
                node.tag = TEXT_TAG  # PyYAML converts 1:1:1:... in quadratic time.
        return node

    def _follow(self, alias: Any, node: Any) -> Any:
        if node not in self._anchored:
            raise self._error(
                alias, f'*{alias.anchor[:80]} holds or merges itself. Refer to another anchor.'
            )
        self._first_alias = self._first_alias or line_of(alias)
        self._count(alias, *self._anchored[node])
        return node

    def _count(self, event: Any, values: int, characters: int, levels: int) -> None:
        self._values += values
        self._characters += characters
        self._deepest = max(self._deepest, self._depth + levels)
        if self._deepest > MAX_DEPTH:
            raise BadRequestError(
                f'{self._path} is nested too deeply at line {line_of(event)}; '
                f'the limit is {MAX_DEPTH} levels. Flatten it.'
            )
        if self._values > MAX_VALUES or self._characters > MAX_BYTES:
            raise self._error(
                event,
                f'the file passes the limit of {MAX_VALUES:,} keys and values or '
                f'{MAX_BYTES / 1e6:g} MB, counting any aliases in full. Split or shorten it.',
            )

    def _error(self, event: Any, message: str) -> BadRequestError:
        return BadRequestError(f'{self._path}:{line_of(event)}: {message}')
