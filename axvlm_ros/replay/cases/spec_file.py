"""A spec as its user left it, and the place in it for more checks.

It is never parsed and written out again, which would lose comments and layout. Lines go in.
"""

import codecs
import os
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.cases.entries import HEADER
from axvlm_ros.replay.cases.yaml_text import node_of
from axvlm_ros.replay.spec import SPEC_KEYS
from axvlm_ros.replay.yaml_fields import Field
from axvlm_ros.yaml_file import MAX_BYTES, MAX_VALUES, compose_file

_ENCODINGS = {codecs.BOM_UTF16_LE: 'utf-16-le', codecs.BOM_UTF16_BE: 'utf-16-be'}
_MAX_ADDED = 50_000  # Bytes. Beyond it, the whole file is quicker to parse, with libyaml.
_LINE = re.compile('[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029])|.+')  # As YAML counts.


class CannotAddError(BadRequestError):
    """The spec is left alone, as more lines might not be read as checks."""


@dataclass(frozen=True)
class SpecFile:
    head: bytes
    """Up to the end of its checks."""
    rest: bytes
    indent: int
    """Of the dash of each check."""
    values: int
    characters: int
    """Both as the YAML reader counts them against its limits."""

    @property
    def data(self) -> bytes:
        return self.head + self.rest

    @property
    def is_too_large(self) -> bool:
        size = max(len(self.head) + len(self.rest), self.characters)
        return size > MAX_BYTES or self.values > MAX_VALUES

    def with_lines(self, lines: list[str]) -> 'SpecFile':
        text = '\n' + ''.join(f'{" " * self.indent}{line}\n' for line in lines)
        return self._grown(_encoded(text, self.head), node_of(text))

    def followed_by(self, data: bytes) -> 'SpecFile | None':
        """`data`, if that is this and more checks. It spares two writers a whole parse a turn."""
        added = data[len(self.head) : len(data) - len(self.rest)]
        if len(added) > _MAX_ADDED or data != self.head + added + self.rest:
            return None
        if not added:
            return self
        with suppress(yaml.YAMLError, ValueError, OverflowError, RecursionError):
            text = added.decode(_encoding(self.head))
            if re.fullmatch(rf'(?:[\r\n]+ {{{self.indent}}}[-# ] [^\r\n]*)+[\r\n]+', text):
                node = node_of(text)
                if node is None or (isinstance(node, yaml.SequenceNode) and _has_no_alias(text)):
                    return self._grown(added, node)
        return None

    def _grown(self, added: bytes, checks: yaml.Node | None) -> 'SpecFile':
        values, characters = _size(checks.value if checks else [])
        return replace(
            self,
            head=self.head + added,
            values=self.values + values,
            characters=self.characters + characters,
        )


def read_bytes(path: Path) -> bytes:
    """Empty if there is no file."""
    if not os.path.lexists(path):
        return b''
    if not path.is_file() or not os.access(path, os.R_OK | os.W_OK):
        raise _refusal(path, 'It is no file that you may write to.')
    with path.open('rb') as file:
        return file.read(MAX_BYTES + 1)


def parse_spec_file(path: Path, data: bytes) -> SpecFile:
    """`data` is what `path` holds."""
    try:
        documents = compose_file(path).documents if data else []
        if not documents:
            head = data + _encoded(HEADER, data)
            return SpecFile(head, b'', 2, *_size([node_of(HEADER)]))
        root, *others = documents
        Field(path, 'the spec', root).mapping(SPEC_KEYS)
        lines = _LINE.findall(data.decode(_encoding(data)))
    except (BadRequestError, UnicodeError) as error:
        raise _refusal(path, str(error)) from error
    keys = [key for key, _ in root.value]
    at = next((number for number, key in enumerate(keys) if key.value == 'checks'), None)
    if at is not None and not others and not getattr(root, 'flow_style', None):
        end = keys[at + 1].start_mark.line if at + 1 < len(keys) else len(lines)
        indent = _indent(keys[at], root.value[at][1], lines[keys[at].start_mark.line : end])
        if indent is not None:
            head = ''.join(lines[:end]).encode(_encoding(data))
            return SpecFile(head, data[len(head) :], indent, *_size([root]))
    raise _refusal(path, "It needs a line 'checks:', with each check after a dash below it.")


def _indent(key: yaml.Node, checks: yaml.Node, lines: list[str]) -> int | None:
    """None unless `lines` hold a list of dashes, or nothing yet, and nothing that ends it."""
    if checks.start_mark.line < key.start_mark.line or any(line[:3] == '...' for line in lines):
        return None
    if isinstance(checks, yaml.ScalarNode):
        return None if checks.value or checks.style else key.start_mark.column + 2
    if not isinstance(checks, yaml.SequenceNode) or checks.flow_style:
        return None
    return next((line.index('-') for line in lines if re.match(r' *-\s', line)), None)


def _size(nodes: list[yaml.Node]) -> tuple[int, int]:
    """Values and characters, with each alias in full."""
    values, characters, waiting = 0, 0, list(nodes)
    while waiting:
        node, values = waiting.pop(), values + 1
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
        else:
            is_list = isinstance(node, yaml.SequenceNode)
            waiting += node.value if is_list else (each for pair in node.value for each in pair)
    return values, characters


def _has_no_alias(text: str) -> bool:
    return not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text))


def _encoding(data: bytes) -> str:
    return _ENCODINGS.get(data[:2], 'utf-8')


def _encoded(text: str, before: bytes) -> bytes:
    """To follow `before`: on a new line, with the same encoding and line ends."""
    encoding = _encoding(before)
    newline = re.search('\r\n?|\n', before[:10_000].decode(encoding, 'ignore'))
    if before and not before.endswith(tuple(end.encode(encoding) for end in '\r\n')):
        text = f'\n{text}'
    return text.replace('\n', newline[0] if newline else '\n').encode(encoding)


def _refusal(path: Path, why: str) -> CannotAddError:
    return CannotAddError(
        f"Cannot add to '{path}', so it is left as it is. {why} Mend it, or choose another folder."
    )
