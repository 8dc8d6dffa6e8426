"""Text and JSON as YAML that people can read, and that reads back as exactly what it was."""

import json
from typing import Any

import yaml

_ESCAPES = {'\n': r'\n', '\t': r'\t', '\r': r'\r'}


def quoted(text: str) -> str:
    """Always in quotes, so that `no`, `1e3` and `a: b` stay text."""
    if text.isprintable() and ('"' in text or '\\' in text):
        return "'" + text.replace("'", "''") + "'"
    return '"' + one_line(text.replace('\\', r'\\').replace('"', r'\"')) + '"'


def flow(value: Any) -> str:
    """A JSON value, on one line."""
    if isinstance(value, dict):
        return '{' + ', '.join(f'{quoted(key)}: {flow(each)}' for key, each in value.items()) + '}'
    if isinstance(value, list | tuple):
        return '[' + ', '.join(map(flow, value)) + ']'
    return quoted(value) if isinstance(value, str) else json.dumps(value)


def node_of(text: str) -> Any:
    """Parsed, with every scalar as text; None for mere comments. It is not bounded."""
    return yaml.compose(text, yaml.BaseLoader)


def one_line(text: str) -> str:
    """With all that is not printable spelt out. YAML has five line breaks, and bans much else."""
    return ''.join(each if each.isprintable() else _escape(each) for each in text)


def _escape(character: str) -> str:
    code = ord(character)
    return _ESCAPES.get(character) or (rf'\u{code:04x}' if code <= 0xFFFF else rf'\U{code:08x}')
