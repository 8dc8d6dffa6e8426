"""The type that ROS gives a scalar. It is not YAML's: ROS tries C's strtoll and then strtod."""

import math
import re
import sys

import yaml

Scalar = bool | int | float | str

_TRUTH = {
    spelling: truth
    for truth, words in ((True, 'y yes true on'), (False, 'n no false off'))
    for word in words.split()
    for spelling in (word, word.capitalize(), word.upper())
}
_INTEGERS = {16: r'0x[\da-f]+', 8: r'0[0-7]*', 10: r'[1-9]\d{0,18}'}
_DECIMAL = r'(\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?'
_HEXADECIMAL = r'0x([\da-f]+(?:\.[\da-f]*)?|\.[\da-f]+)(?:p[-+]?\d+)?'
_YAML_NOT_FINITE = re.compile(r'[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)')


def is_quoted(node: yaml.ScalarNode) -> bool:
    return node.style in ('"', "'")


def text_of(node: yaml.ScalarNode) -> str:
    """As C sees it, up to a null character."""
    return str(node.value).partition('\0')[0]


def typed(node: yaml.ScalarNode) -> Scalar:
    text = text_of(node)
    if not is_quoted(node):
        for read in (_TRUTH.get, _integer, _double):
            if (value := read(text)) is not None:
                return value
    return text


def _number(pattern: str, text: str) -> re.Match[str] | None:
    return re.fullmatch(rf'\s*[-+]?(?:{pattern})', text, re.ASCII | re.IGNORECASE)


def _integer(text: str) -> int | None:
    for base, pattern in _INTEGERS.items():
        if _number(pattern, text) and -(2**63) <= (value := int(text, base)) < 2**63:
            return value
    return None


def _double(text: str) -> float | None:
    if _YAML_NOT_FINITE.fullmatch(text) or _number(r'inf|infinity|nan(\(\w*\))?', text):
        return float(text.replace('.', '').partition('(')[0])
    try:
        if match := _number(_DECIMAL, text):
            value = float(text)
        elif match := _number(_HEXADECIMAL, text):
            value = float.fromhex(text)
        else:
            return None
    except OverflowError:
        return None
    is_zero = not match[1].strip('0.')
    return value if is_zero or sys.float_info.min <= abs(value) < math.inf else None
