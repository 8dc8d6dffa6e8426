"""The on-disk cache of converted models.

An entry is written to a staging folder, synced and renamed, so it is either complete or absent.
Its checksums are compared at every load, and one that has been damaged since is built again.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import shutil
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from axvlm_ros.backends.model_files import read_json
from axvlm_ros.backends.onnx import int8
from axvlm_ros.backends.onnx.checkpoint import Checkpoint, weight_files
from axvlm_ros.backends.onnx.decoder_graph import DECODER_FORMAT, SETTINGS_FILE
from axvlm_ros.backends.onnx.session import Session
from axvlm_ros.engine import Cancel, LoadJob
from axvlm_ros.errors import ModelError

logger = logging.getLogger(__name__)

FORMAT = 3
"""Increase it whenever old entries would give wrong results, so that all are built again."""

_MANIFEST = 'manifest.json'
_BLOCK = 1 << 18

Converter = Callable[[Checkpoint, Path], None]


def cache_folder() -> Path:
    """`$AXVLM_CACHE`, or else `axvlm_ros` in the user's cache folder."""
    if chosen := os.environ.get('AXVLM_CACHE'):
        return Path(chosen).expanduser()
    return Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache') / 'axvlm_ros'


def converted(job: LoadJob, recipe: str, convert: Converter) -> Path:
    """The folder that `convert(checkpoint, folder)` fills from the job's model, made if need be.

    `recipe` is the cache key: the converter, its version and every setting that changes its output.
    """
    source = job.folder.resolve()
    # A CPU without VNNI gets differently quantised weights, and machines may share a cache.
    recipe += ', in pairs' if int8.saturates() else ''
    digest = hashlib.sha256(os.fsencode(source) + b'\0' + recipe.encode()).hexdigest()
    entry = cache_folder() / 'onnx' / digest[:20]
    fingerprint = _fingerprint(source, recipe)
    if _is_valid(entry, fingerprint, job.cancel):
        return entry
    checkpoint = Checkpoint.open(source, job.cancel)
    try:
        with _lock(entry, job.cancel):
            if not _is_valid(entry, fingerprint, job.cancel):
                _build(entry, fingerprint, checkpoint, convert)
    except OSError as error:
        raise ModelError(
            f'Cannot write the converted model to {entry.parent}: {error.strerror or error}. '
            'Make room there, or set AXVLM_CACHE to a writable folder with more space.'
        ) from error
    return entry


def _fingerprint(source: Path, recipe: str) -> dict[str, object]:
    """Everything that an entry depends on."""
    inputs = [*weight_files(source), *sorted(source.glob('*config.json'))]
    stats = {file.name: file.stat() for file in inputs if file.exists()}
    sizes_and_mtimes = {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}
    return {'format': FORMAT, 'recipe': recipe, 'source': str(source), 'inputs': sizes_and_mtimes}


def _file_sizes(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in folder.iterdir() if file.name != _MANIFEST}


def _contents(folder: Path) -> dict[str, object]:
    """What a manifest must say of its files. An entry with no decoder outlasts a decoder format."""
    sizes = _file_sizes(folder)
    return {'sizes': sizes, **({'decoder': DECODER_FORMAT} if SETTINGS_FILE in sizes else {})}


def _checksums(folder: Path, cancel: Cancel) -> dict[str, int]:
    return {name: _checksum(folder / name, cancel) for name in _file_sizes(folder)}


def _checksum(path: Path, cancel: Cancel) -> int:
    """A CRC of each block's sum of words: any flipped bit shows, at the speed of the read."""
    checksum = 0
    with path.open('rb') as file:
        while block := file.read(_BLOCK):
            cancel.check()
            words = np.frombuffer(block.ljust(_BLOCK, b'\0'), '<u8')
            checksum = zlib.crc32(words.sum().tobytes(), checksum)
    return checksum


def _is_valid(entry: Path, fingerprint: dict[str, object], cancel: Cancel) -> bool:
    try:
        manifest = read_json(entry / _MANIFEST)
        checksums = manifest.pop('checksums', None)
        if manifest != fingerprint | _contents(entry):
            return False
        if checksums is None and os.access(entry, os.W_OK):
            _adopt(entry, fingerprint, cancel)
        return checksums is None or checksums == _checksums(entry, cancel)
    except (OSError, ModelError):
        return False


def _adopt(entry: Path, fingerprint: dict[str, object], cancel: Cancel) -> None:
    """Give checksums to an entry of release 0.1.0, if its files load."""
    for file in entry.iterdir():
        if file.suffix == '.onnx':
            with ExitStack() as resources:
                Session(file, LoadJob(entry, cancel=cancel, resources=resources))
        elif file.suffix == '.json':
            read_json(file)
    _write_manifest(entry, fingerprint, cancel)


def _write_manifest(folder: Path, fingerprint: dict[str, object], cancel: Cancel) -> None:
    contents = _contents(folder) | {'checksums': _checksums(folder, cancel)}
    (folder / _MANIFEST).write_text(json.dumps(fingerprint | contents, indent=1))


def _lock(entry: Path, cancel: Cancel) -> AbstractContextManager[object]:
    """Wait for the entry's lock, which the kernel frees if its holder dies."""
    entry.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(entry.with_suffix('.lock'))
    with suppress(Timeout):
        return lock.acquire(blocking=False)
    logger.info('Waiting for another process that is converting the same model')
    while True:
        cancel.check()
        with suppress(Timeout):
            return lock.acquire(timeout=0.1)


def _build(
    entry: Path, fingerprint: dict[str, object], checkpoint: Checkpoint, convert: Converter
) -> None:
    if entry.exists():
        logger.warning('%s is damaged or out of date, so it is built again.', entry)
    logger.info('Converting the model for this CPU, once, into %s', entry)
    started = time.monotonic()
    staging = entry.with_suffix('.partial')
    for leftover in (staging, entry):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        staging.mkdir()
        convert(checkpoint, staging)
        _write_manifest(staging, fingerprint, checkpoint.cancel)
        for file in staging.iterdir():
            with file.open('rb') as stream:
                os.fsync(stream.fileno())  # Robots lose power.
        staging.rename(entry)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    logger.info('Converted in %.0f s', time.monotonic() - started)
