"""Model files from the Hugging Face hub, with no network once they are on disk."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from axvlm_ros.engine import Cancel
from axvlm_ros.errors import ModelError

logger = logging.getLogger(__name__)


def fetch(
    name: str,
    patterns: Sequence[str],
    is_complete: Callable[[Path], bool],
    cancel: Cancel | None = None,
) -> Path:
    """The folder of a repository's files that match `patterns`.

    The cached snapshot is used if it `is_complete`, if an earlier download of it finished, or if
    the download fails: whoever reads it then names what is missing.
    """
    os.environ.setdefault('HF_HUB_DISABLE_TELEMETRY', '1')
    cached = _cached_snapshot(name, patterns)
    if cached and (is_complete(cached) or _done_marker(cached).exists()):
        return cached
    try:
        folder = _download(name, patterns, cancel or Cancel())
    except ModelError:
        if not cached:
            raise
        return cached
    if not is_complete(folder):
        with suppress(OSError):
            _done_marker(folder).touch()
    return folder


def _done_marker(snapshot: Path) -> Path:
    """The file that records a finished download which `is_complete` cannot confirm."""
    return snapshot.parent.parent / f'.axvlm-{snapshot.name}'


def _cached_snapshot(name: str, patterns: Sequence[str]) -> Path | None:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=[*patterns], local_files_only=True))
    except (OSError, ValueError):
        return None


def _download(name: str, patterns: Sequence[str], cancel: Cancel) -> Path:
    """Download in a child process, as nothing else can stop huggingface_hub's threads."""
    logger.info('Downloading %s', name)
    command = [sys.executable, '-m', 'axvlm_ros.backends.hub_download', name, *patterns]
    # This package may be importable only through a `sys.path` that the program has changed.
    environment = os.environ | {'PYTHONPATH': os.pathsep.join(map(str, sys.path))}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            with cancel.interrupting(process.terminate):
                last_line = process.communicate()[0].strip().rpartition('\n')[2]
        finally:
            process.terminate()
    cancel.check()
    if process.returncode:
        raise ModelError(
            f"'{name}' is not a folder, and cannot be downloaded from Hugging Face ({last_line}). "
            'Check the name and the network, or copy the model here and give its folder.'
        )
    return Path(last_line)
