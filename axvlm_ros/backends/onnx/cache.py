"""The on-disk cache of converted models.

An entry is written to a staging folder, synced and renamed, so it is either complete or absent.
"""

from __future__ import annotations

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from axvlm_ros.backends.onnx import int8
from axvlm_ros.backends.onnx.checkpoint import Checkpoint, weight_files
from axvlm_ros.engine import Cancel, LoadJob
from axvlm_ros.errors import ModelError

logger = logging.getLogger(__name__)

FORMAT = 3
"""Increase it whenever the shared layers write different graphs, to invalidate old entries."""

_MANIFEST = 'manifest.json'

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
    if _is_valid(entry, fingerprint):
        return entry
    checkpoint = Checkpoint.open(source, job.cancel)
    try:
        with _lock(entry, job.cancel):
            if not _is_valid(entry, fingerprint):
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


def _is_valid(entry: Path, fingerprint: dict[str, object]) -> bool:
    try:
        manifest = json.loads((entry / _MANIFEST).read_bytes())
        return bool(manifest == {**fingerprint, 'sizes': _file_sizes(entry)})
    except (OSError, ValueError):
        return False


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
    logger.info('Converting the model for this CPU, once, into %s', entry)
    started = time.monotonic()
    staging = entry.with_suffix('.partial')
    for leftover in (staging, entry):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        staging.mkdir()
        convert(checkpoint, staging)
        (staging / _MANIFEST).write_text(
            json.dumps({**fingerprint, 'sizes': _file_sizes(staging)}, indent=1)
        )
        for file in staging.iterdir():
            with file.open('rb') as stream:
                os.fsync(stream.fileno())  # Robots lose power.
        staging.rename(entry)
    finally:
        shutil.rmtree(staging, ignore_errors=True)
    logger.info('Converted in %.0f s', time.monotonic() - started)
