"""Checks and reads the files of a model folder, with the same errors for every backend."""

import json
import os
from pathlib import Path
from typing import Any

from axvlm_ros.errors import MissingFileError, ModelError

_LFS_POINTER = b'version https://git-lfs'
MAX_PARSED_BYTES = 64 << 20
"""Of a config or a tokenizer. Parsing one takes up to twenty times its size."""


def check_file(path: Path, *, whole: bool = False) -> Path:
    """Return `path`, unless the file is missing, unreadable, empty or a Git LFS pointer.

    One that is to be read `whole` must also be within `MAX_PARSED_BYTES`.
    """
    _read(path, len(_LFS_POINTER))
    if whole and (size := path.stat().st_size) > MAX_PARSED_BYTES:
        raise damaged(path, f'it has {size:,} bytes, and the limit is {MAX_PARSED_BYTES:,}')
    return path


def read_bytes(path: Path) -> bytes:
    return _read(check_file(path, whole=True))


def read_json(path: Path) -> dict[str, Any]:
    """The object in a JSON file."""
    try:
        value = json.loads(read_bytes(path))
    except (ValueError, RecursionError) as error:
        raise damaged(path, error) from error
    if not isinstance(value, dict):
        raise damaged(path, 'it holds no JSON object')
    return value


def listed_shards(folder: Path) -> list[Path]:
    """The files that the folder's safetensors index lists; empty if it has no index."""
    index = folder / 'model.safetensors.index.json'
    if not index.is_file():
        return []
    weight_map = read_json(index).get('weight_map')
    if not isinstance(weight_map, dict) or not all(map(_is_file_name, weight_map.values())):
        raise damaged(index, 'it has no readable weight_map')
    return sorted({folder / name for name in weight_map.values()})


def _is_file_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable() and 0 < len(name.encode()) < 256


def damaged(path: Path, reason: object) -> ModelError:
    """The error for a file that does not parse."""
    return ModelError(
        f'{path} is cut short or damaged ({reason!s:.300}). Download it again.{cache_hint(path)}'
    )


def cache_hint(path: Path) -> str:
    """In the hub's cache a file is a link, and only the loss of its target has it fetched anew."""
    target = Path(os.path.realpath(path))
    if target.parent.name == 'blobs':
        return f' For that, delete {target} and load the model again.'
    return ''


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
        raise ModelError(f'{path} is empty. Download it again.{cache_hint(path)}')
    if data.startswith(_LFS_POINTER):
        raise ModelError(f'{path} is a Git LFS pointer, not the file. Run `git lfs pull` there.')
    return data
