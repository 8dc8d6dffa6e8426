"""Checks and reads the files of a model folder, with the same errors for every backend."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from axvlm_ros.errors import MissingFileError, ModelError

_LFS_POINTER = b'version https://git-lfs'


def check_file(path: Path) -> Path:
    """Return `path`, unless the file is missing, unreadable, empty or a Git LFS pointer."""
    _read(path, len(_LFS_POINTER))
    return path


def read_json(
    path: Path, object_hook: Callable[[dict[str, Any]], dict[str, Any]] | None = None
) -> dict[str, Any]:
    """The object in a JSON file. `object_hook` is that of `json.loads`."""
    try:
        value = json.loads(_read(path), object_hook=object_hook)
    except ValueError as error:
        raise damaged(path, error) from error
    if not isinstance(value, dict):
        raise damaged(path, 'it holds no JSON object')
    return value


def listed_shards(folder: Path) -> list[Path]:
    """The files that the folder's safetensors index lists; empty if it has no index."""
    index = folder / 'model.safetensors.index.json'
    if not index.is_file():
        return []
    try:
        return sorted({folder / name for name in read_json(index)['weight_map'].values()})
    except (KeyError, TypeError, AttributeError) as error:
        raise damaged(index, 'it has no readable weight_map') from error


def damaged(path: Path, reason: object) -> ModelError:
    """The error for a file that does not parse."""
    return ModelError(f'{path} is cut short or damaged ({reason}). Download it again.')


def _read(path: Path, size: int = -1) -> bytes:
    try:
        with path.open('rb') as file:
            data = file.read(size)
    except FileNotFoundError as error:
        raise MissingFileError(f'{path} is missing. Download it again.') from error
    except OSError as error:
        raise ModelError(
            f'Cannot read {path} ({error.strerror}). Check its permissions, or download it again.'
        ) from error
    if not data:
        raise ModelError(f'{path} is empty. Download it again.')
    if data.startswith(_LFS_POINTER):
        raise ModelError(f'{path} is a Git LFS pointer, not the file. Run `git lfs pull` there.')
    return data
