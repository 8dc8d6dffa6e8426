"""Converted models, kept so that each is converted once.

An entry appears by one rename, after its files are on disk: it is either whole or absent.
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
"""Raised whenever the shared parts write different graphs, so that old entries are replaced."""

_MANIFEST = 'manifest.json'

Converter = Callable[[Checkpoint, Path], None]


def cache_folder() -> Path:
    """`$AXVLM_CACHE`, or else `axvlm_ros` in the user's cache folder."""
    if chosen := os.environ.get('AXVLM_CACHE'):
        return Path(chosen).expanduser()
    return Path(os.environ.get('XDG_CACHE_HOME') or Path.home() / '.cache') / 'axvlm_ros'


def converted(job: LoadJob, recipe: str, convert: Converter) -> Path:
    """The folder that `convert(checkpoint, folder)` fills from the job's model, made if need be.

    `recipe` names the converter, its version and every setting that changes its output.
    """
    source = job.folder.resolve()
    recipe += ', in pairs' if int8.saturates() else ''  # Machines may share a cache.
    digest = hashlib.sha256(os.fsencode(source) + b'\0' + recipe.encode()).hexdigest()
    entry = cache_folder() / 'onnx' / digest[:20]
    origin = _describe(source, recipe)
    if _is_current(entry, origin):
        return entry
    checkpoint = Checkpoint.open(source, job.cancel)
    try:
        with _lock(entry, job.cancel):
            if not _is_current(entry, origin):
                _build(entry, origin, checkpoint, convert)
    except OSError as error:
        raise ModelError(
            f'Cannot write the converted model to {entry.parent}: {error.strerror or error}. '
            'Make room there, or set AXVLM_CACHE to a writable folder with more space.'
        ) from error
    return entry


def _describe(source: Path, recipe: str) -> dict[str, object]:
    """Everything that an entry depends on."""
    inputs = [*weight_files(source), *sorted(source.glob('*config.json'))]
    stats = {file.name: file.stat() for file in inputs if file.exists()}
    stamps = {name: [stat.st_size, stat.st_mtime_ns] for name, stat in stats.items()}
    return {'format': FORMAT, 'recipe': recipe, 'source': str(source), 'inputs': stamps}


def _sizes(folder: Path) -> dict[str, int]:
    return {file.name: file.stat().st_size for file in folder.iterdir() if file.name != _MANIFEST}


def _is_current(entry: Path, origin: dict[str, object]) -> bool:
    try:
        manifest = json.loads((entry / _MANIFEST).read_bytes())
        return bool(manifest == {**origin, 'sizes': _sizes(entry)})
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
    entry: Path, origin: dict[str, object], checkpoint: Checkpoint, convert: Converter
) -> None:
    logger.info('Converting the model for this CPU, once, into %s', entry)
    started = time.monotonic()
    draft = entry.with_suffix('.partial')
    for leftover in (draft, entry):
        shutil.rmtree(leftover, ignore_errors=True)
    try:
        draft.mkdir()
        convert(checkpoint, draft)
        (draft / _MANIFEST).write_text(json.dumps({**origin, 'sizes': _sizes(draft)}, indent=1))
        for file in draft.iterdir():
            with file.open('rb') as stream:
                os.fsync(stream.fileno())  # Robots lose power.
        draft.rename(entry)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    logger.info('Converted in %.0f s', time.monotonic() - started)
