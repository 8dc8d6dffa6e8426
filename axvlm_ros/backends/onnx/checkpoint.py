"""A folder of safetensors files, read one memory-mapped tensor at a time."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.backends.model_files import check_file, damaged, listed_shards
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import ModelError

Tensor = NDArray[Any]

_DTYPES = {'F32': 'float32', 'F16': 'float16', 'BF16': 'bfloat16'}


@dataclass(frozen=True)
class _Entry:
    file: Path
    dtype: str
    shape: tuple[int, ...]
    start: int
    stop: int


@dataclass(frozen=True)
class Checkpoint:
    """The tensors of a model folder whose names start with `prefix`.

    `checkpoint / 'layers.0'` narrows the view, as with a path.
    """

    folder: Path
    entries: Mapping[str, _Entry]
    cancel: Cancel
    """Checked at each tensor, which makes every conversion stoppable."""
    prefix: str = ''

    @classmethod
    def open(cls, folder: Path, cancel: Cancel | None = None) -> Checkpoint:
        """Read the headers of the folder's files; no tensor is read yet."""
        entries: dict[str, _Entry] = {}
        for file in weight_files(folder):
            entries.update(_read_header(file))
        return cls(folder, entries, cancel or Cancel())

    def __truediv__(self, name: str) -> Checkpoint:
        return replace(self, prefix=f'{self.prefix}{name}.')

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.entries

    def tensor(self, name: str, *shape: int) -> Tensor:
        """Map a tensor that must have this shape, in its stored type: fp32, fp16 or bf16."""
        self.cancel.check()
        name = self.prefix + name
        entry = self.entries.get(name)
        if entry is None:
            raise ModelError(
                f"The weights in {self.folder} have no tensor '{name}'. "
                'Check that they are complete and belong to the config.json beside them.'
            )
        if entry.shape != shape:
            raise ModelError(
                f"Tensor '{name}' in {entry.file} has shape {list(entry.shape)}, but config.json "
                f'implies {list(shape)}. Take both files from the same model.'
            )
        if entry.dtype not in _DTYPES:
            raise ModelError(
                f"Tensor '{name}' in {entry.file} is stored as {entry.dtype}. "
                'Use the unquantised model, in F32, F16 or BF16.'
            )
        import ml_dtypes  # noqa: F401  It teaches numpy bfloat16, and takes a second to import.

        dtype = np.dtype(_DTYPES[entry.dtype])
        if math.prod(shape) * dtype.itemsize != entry.stop - entry.start:
            raise damaged(entry.file, f"tensor '{name}' does not fill its bytes")
        flat = np.memmap(entry.file, dtype, 'r', entry.start, (math.prod(shape),))
        return np.asarray(flat).reshape(shape)

    def floats(self, name: str, *shape: int) -> NDArray[np.float32]:
        """Read a tensor as float32, for arithmetic on it."""
        return self.tensor(name, *shape).astype(np.float32)


def weight_files(folder: Path) -> list[Path]:
    """The shards that the folder's index lists, or else all its safetensors files."""
    files = listed_shards(folder) or sorted(folder.glob('*.safetensors'))
    if not files:
        raise ModelError(f'{folder} holds no .safetensors file. Download the weights too.')
    return [check_file(file) for file in files]


def _read_header(file: Path) -> dict[str, _Entry]:
    try:
        size = file.stat().st_size
        with file.open('rb') as stream:
            base = 8 + int.from_bytes(stream.read(8), 'little')
            if base > size:
                raise damaged(file, 'it ends inside its header')
            header = json.loads(stream.read(base - 8))
        header.pop('__metadata__', None)
        entries = {name: _entry(file, base, fields) for name, fields in header.items()}
    except OSError as error:
        raise ModelError(f'Cannot read {file}: {error.strerror}.') from error
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise damaged(file, 'its header is not that of a safetensors file') from error
    needed = max((entry.stop for entry in entries.values()), default=base)
    if needed > size:
        raise damaged(file, f'it is cut short, at {size:,} of {needed:,} bytes')
    return entries


def _entry(file: Path, base: int, fields: Mapping[str, Any]) -> _Entry:
    start, stop = fields['data_offsets']
    return _Entry(file, fields['dtype'], tuple(fields['shape']), base + start, base + stop)
