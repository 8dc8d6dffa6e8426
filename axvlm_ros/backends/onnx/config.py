"""The JSON files that describe a model."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NoReturn

from axvlm_ros.errors import ModelError


class Config(dict[str, Any]):
    """An object in a JSON file, at any depth; a missing key is an error that names the file."""

    path: Path

    @classmethod
    def read(cls, path: Path) -> Config:
        def adopt(fields: dict[str, Any]) -> Config:
            config = cls(fields)
            config.path = path
            return config

        try:
            found = json.loads(path.read_bytes(), object_hook=adopt)
        except (OSError, ValueError) as error:
            raise ModelError(f'Cannot read {path} ({error}). Download the model again.') from error
        if not isinstance(found, cls):
            raise ModelError(f'{path} holds no JSON object. Download the model again.')
        return found

    def __missing__(self, key: str) -> NoReturn:
        raise ModelError(f"{self.path} has no '{key}'. Use the file that came with the weights.")
