"""The declaration of one parameter: its type, its range, and when it may change."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, TypeVar

from axvlm_ros.errors import BadRequestError

_Value = TypeVar('_Value')
_MAX_NAMES = 1000


class Changes(Enum):
    ALWAYS = 'any time'
    UNLOADED = 'while unconfigured'
    NEVER = 'at start'


@dataclass(frozen=True)
class Parameter:
    default: Any
    description: str
    changes: Changes = Changes.ALWAYS
    low: float = 0
    high: float = math.inf
    choices: Sequence[Any] = ()

    @property
    def allowed(self) -> str:
        """The values that it takes, in words."""
        if self.choices:
            amount = 'any' if isinstance(self.default, tuple) else 'one'
            return f'{amount} of {", ".join(map(str, self.choices))}'
        kind = type(self.default)
        if kind in (int, float):
            span = f'{self.low:g} up' if self.high == math.inf else f'{self.low:g} to {self.high:g}'
            return f'a {"whole " if kind is int else ""}number from {span}'
        return {bool: 'true or false', str: 'text', tuple: 'a list of names'}[kind]

    def read(self, name: str, typed: Any) -> Any:
        """The value that a user meant: 2 for 2.0, 'front' for ['front'], 'Auto' for 'auto'."""
        value = _convert(typed, type(self.default))
        if self.choices and isinstance(value, str):
            value = value.strip().lower()
        members = value if isinstance(value, tuple) else [value]
        if len(members) > _MAX_NAMES:
            raise BadRequestError(
                f"The parameter '{name}' has {len(members):,} names; give at most {_MAX_NAMES:,}."
            )
        is_number = type(value) in (int, float)
        if (
            value is None
            or (self.choices and not set(members) <= set(self.choices))
            or (is_number and not self.low <= value <= self.high)
        ):
            raise BadRequestError(
                f"The parameter '{name}' is {typed!r:.200}; it must be {self.allowed}."
            )
        return value


def parameter(default: _Value, description: str, *changes: Changes, **limits: Any) -> _Value:
    """A dataclass field that also declares a parameter."""
    declaration = Parameter(default, description, *changes, **limits)  # type: ignore[arg-type]
    return field(default=default, metadata={'parameter': declaration})


def _convert(typed: Any, kind: type) -> Any:
    """`typed` as a `kind`, or None if it is not one."""
    if kind is tuple:
        names = typed.split(',') if isinstance(typed, str) else () if typed is None else typed
        if not isinstance(names, list | tuple) or not all(isinstance(n, str) for n in names):
            return None
        return tuple(name.strip() for name in names if name.strip())
    if kind is bool:
        return {'true': True, 'false': False}.get(str(typed).lower())
    if isinstance(typed, bool) or not isinstance(typed, str | int | float):
        return None
    if kind is str:
        return str(typed)
    try:
        number = float(typed)
    except (ValueError, OverflowError):
        return None
    if not math.isfinite(number) or (kind is int and not number.is_integer()):
        return None
    return kind(typed if isinstance(typed, int) else number)
