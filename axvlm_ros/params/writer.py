"""Values by parameter name -> a parameter file that ROS reads as those values."""

import math
from collections.abc import Mapping
from typing import Any

import yaml


def params_text(values: Mapping[str, Any], node: str = '/**') -> str:
    lines = [f'    {name}: {_typed(value)}' for name, value in values.items()]
    return '\n'.join([f'{node}:', '  ros__parameters:', *lines, ''])


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f'[{", ".join(map(_typed, value or [""]))}]'  # ROS cannot read an empty list.
    style = '"' if isinstance(value, str) else None  # In quotes, "no" and "1" stay text.
    dumped = yaml.safe_dump(value, default_style=style, allow_unicode=True, width=math.inf)
    return dumped.partition('\n')[0]
