"""The vendor's binary files: truncation checks, and tensors memory-mapped without unpickling."""

import pickletools
import struct
import tokenize
import zipfile
import zlib
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from ml_dtypes import bfloat16
from numpy.typing import NDArray

from axvlm_ros.backends.model_files import cache_hint, check_file, damaged
from axvlm_ros.errors import ModelError

Array = NDArray[Any]

_STORAGES: dict[str, np.dtype[Any]] = {
    'FloatStorage': np.dtype(np.float32),
    'HalfStorage': np.dtype(np.float16),
    'BFloat16Storage': np.dtype(bfloat16),
}
_VARINT, _LENGTH_PREFIXED = 0, 2
_MAX_FIELDS = 10_000
_MAX_PICKLE_BYTES = 1 << 20
_BLOCK = 1 << 20
_NPY_ERRORS = (ValueError, TypeError, OverflowError, SyntaxError, OSError, tokenize.TokenError)
_ZIP_ERRORS = (
    zipfile.BadZipFile, zlib.error, struct.error, KeyError, ValueError, OverflowError, OSError,
    EOFError, RuntimeError,
)  # fmt: skip


def check_package_file(path: Path) -> None:
    """`check_file`, and also refuse an .axmodel that is cut short."""
    check_file(path)
    if path.suffix != '.axmodel':
        return
    size = path.stat().st_size
    with path.open('rb') as file:
        expected = _declared_size(file, size)
    if size < expected:
        raise ModelError(
            f'{path} is cut short: it has {size:,} of at least {expected:,} bytes. '
            f'Check the free disk space and download it again.{cache_hint(path)}'
        )


def _declared_size(file: BinaryIO, size: int) -> int:
    """The size that the top-level protobuf fields declare. An .axmodel is an ONNX file.

    A file that is laid out otherwise is left for the driver to judge.
    """
    file.seek(0)
    if file.read(1) != b'\x08':  # The tag of `ir_version`.
        return size
    file.seek(0)
    for _ in range(_MAX_FIELDS):  # A file whose end was never written reads as endless empty ones.
        if file.tell() >= size:
            break
        wire_type, value = _varint(file) & 7, _varint(file)
        if wire_type not in (_VARINT, _LENGTH_PREFIXED) or value >= 2**31:
            return size
        file.seek(value if wire_type == _LENGTH_PREFIXED else 0, 1)
    return file.tell()


def _varint(file: BinaryIO) -> int:
    value = 0
    for shift in range(0, 70, 7):
        byte = int.from_bytes(file.read(1), 'little')
        value |= (byte & 0x7F) << shift
        if byte < 0x80:
            break
    return value


def map_embeddings(path: Path) -> Array:
    """The flat values of an embedding table in .npy, .pth or headerless .bin form."""
    check_file(path)
    if path.suffix == '.pth':
        return max(read_torch_tensors(path), key=len)
    try:
        if path.suffix == '.npy':
            return _map_npy(path)
        return np.memmap(path, np.float32 if 'float32' in path.name else bfloat16, 'r')
    except _NPY_ERRORS as error:
        raise damaged(path, error) from error


def _map_npy(path: Path) -> Array:
    table = np.lib.format.open_memmap(path, 'r')
    if table.dtype.kind != 'f':
        raise ValueError(f'it holds {table.dtype}, not floats')
    if (extra := path.stat().st_size - table.offset - table.nbytes) > 0:
        raise ValueError(f'it has {extra:,} bytes more than its header says')
    return table.reshape(-1)


def read_torch_tensors(path: Path) -> list[Array]:
    """The flat tensors of a `torch.save` file, mapped in the order that they were saved.

    Its pickle is only scanned for the name of their dtype. Nothing in it is run.
    """
    check_file(path)
    try:
        with zipfile.ZipFile(path) as archive, path.open('rb') as file:
            members = {info.filename.partition('/')[2]: info for info in archive.infolist()}
            for member in members.values():
                _check_member(archive, member)
            pickled = _map_member(file, members['data.pkl'], np.dtype(np.uint8))
            dtype = _storage_type(pickled[:_MAX_PICKLE_BYTES].tobytes())
            count = max(sum(name.startswith('data/') for name in members), 1)
            return [_map_member(file, members[f'data/{n}'], dtype) for n in range(count)]
    except _ZIP_ERRORS as error:
        raise damaged(path, error) from error


def _check_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> None:
    """Reading it to its end compares its CRC, which torch can be told to leave at 0."""
    if member.compress_type != zipfile.ZIP_STORED or member.compress_size != member.file_size:
        raise ValueError(f'{member.filename} is compressed')
    with archive.open(member) as stream:
        while member.CRC and stream.read(_BLOCK):
            pass


def _storage_type(pickled: bytes) -> np.dtype[Any]:
    words = {word for _, value, _ in pickletools.genops(pickled) for word in str(value).split()}
    kinds = {word for word in words if word.endswith('Storage')}
    if len(kinds) != 1 or not kinds <= _STORAGES.keys():
        raise ValueError(f'expected tensors of one floating-point type, found {sorted(kinds)}')
    return _STORAGES[kinds.pop()]


def _map_member(file: BinaryIO, member: zipfile.ZipInfo, dtype: np.dtype[Any]) -> Array:
    # torch pads the member's own header, so the data's offset is not in the zip's directory.
    file.seek(member.header_offset + 26)
    name_length, padding = struct.unpack('<HH', file.read(4))
    offset = file.tell() + name_length + padding
    return np.memmap(file, dtype, 'r', offset, member.file_size // dtype.itemsize)
