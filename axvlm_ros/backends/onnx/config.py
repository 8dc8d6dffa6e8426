"""The JSON files that describe a model."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NoReturn, cast

from axvlm_ros.backends.model_files import read_json
from axvlm_ros.errors import ModelError


class Config(dict[str, Any]):
    """A JSON object, as are those nested in it; a missing key is an error that names the file."""

    path: Path

    @classmethod
    def read(cls, path: Path) -> Config:
        def to_config(fields: dict[str, Any]) -> Config:
            config = cls(fields)
            config.path = path
            return config

        return cast(Config, read_json(path, to_config))

    def __missing__(self, key: str) -> NoReturn:
        raise ModelError(f"{self.path} has no '{key}'. Use the file that came with the weights.")
