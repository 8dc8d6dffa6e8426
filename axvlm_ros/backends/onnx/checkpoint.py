"""A folder of safetensors files, read one memory-mapped tensor at a time."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from axvlm_ros.backends.model_files import check_file, damaged, listed_shards
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import ModelError

Tensor = NDArray[Any]

_DTYPES = {'F32': 'float32', 'F16': 'float16', 'BF16': 'bfloat16'}


@dataclass(frozen=True)
class _TensorInfo:
    file: Path
    dtype: str
    shape: tuple[int, ...]
    offset: int


@dataclass(frozen=True)
class Checkpoint:
    """The tensors of a model folder whose names start with `prefix`.

    `checkpoint / 'layers.0'` narrows the view, as with a path.
    """

    folder: Path
    tensors: Mapping[str, _TensorInfo]
    cancel: Cancel
    """Checked at each tensor, so that every conversion can be canceled."""
    prefix: str = ''

    @classmethod
    def open(cls, folder: Path, cancel: Cancel | None = None) -> Checkpoint:
        """Read the headers of the folder's files; no tensor is read yet."""
        tensors: dict[str, _TensorInfo] = {}
        for file in weight_files(folder):
            tensors.update(_read_header(file))
        return cls(folder, tensors, cancel or Cancel())

    def __truediv__(self, name: str) -> Checkpoint:
        return replace(self, prefix=f'{self.prefix}{name}.')

    def __contains__(self, name: str) -> bool:
        return self.prefix + name in self.tensors

    def tensor(self, name: str, *shape: int) -> Tensor:
        """Map a tensor that must have this shape, in its stored type: fp32, fp16 or bf16."""
        self.cancel.check()
        name = self.prefix + name
        info = self.tensors.get(name)
        if info is None:
            raise ModelError(
                f"The weights in {self.folder} have no tensor '{name}'. "
                'Check that they are complete and belong to the config.json beside them.'
            )
        if info.shape != shape:
            raise ModelError(
                f"Tensor '{name}' in {info.file} has shape {list(info.shape)}, but config.json "
                f'implies {list(shape)}. Take both files from the same model.'
            )
        if info.dtype not in _DTYPES:
            raise ModelError(
                f"Tensor '{name}' in {info.file} is stored as {info.dtype}. "
                'Use the unquantised model, in F32, F16 or BF16.'
            )
        import ml_dtypes  # noqa: F401  It adds bfloat16 to numpy, and takes a second to import.

        # Not the library's `get_tensor`, which holds the GIL while it reads, and so stalls the
        # node's executor: 0.55 s for 376 MB from a 700 MB/s disk, against at most 0.1 s this way.
        flat = np.memmap(info.file, _DTYPES[info.dtype], 'r', info.offset, (math.prod(shape),))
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


def _read_header(file: Path) -> dict[str, _TensorInfo]:
    size = file.stat().st_size
    try:
        with safe_open(file, 'numpy') as header:
            slices = {name: header.get_slice(name) for name in header.offset_keys()}
    except (SafetensorError, OSError) as error:
        raise damaged(file, f'it has {size:,} bytes; {error}') from error
    # The library gives no offsets, but has checked that the tensors abut and end with the file.
    tensors, offset = {}, size
    for name, stored in reversed(slices.items()):
        dtype, shape = stored.get_dtype(), tuple(stored.get_shape())
        offset -= math.prod(shape) * _bits(dtype) // 8
        tensors[name] = _TensorInfo(file, dtype, shape, offset)
    return tensors


def _bits(dtype: str) -> int:
    """The size of a safetensors type, which its name gives: BF16, I64, F8_E4M3."""
    return 8 if dtype == 'BOOL' else int(re.findall(r'\d+', dtype)[0])
