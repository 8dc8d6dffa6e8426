"""Model files from the Hugging Face hub, with no network once they are on disk."""

import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from axvlm_ros.engine import Cancel
from axvlm_ros.errors import MissingFileError, ModelError

logger = logging.getLogger(__name__)

STARTED = 'started'
"""What the child process prints once the hub has answered."""


class DownloadError(ModelError):
    """The hub did not give the files."""

    cached: Path | None = None
    """What is on disk from before, which may or may not be whole."""


def fetch(
    name: str,
    patterns: Sequence[str],
    is_complete: Callable[[Path], bool],
    cancel: Cancel | None = None,
) -> Path:
    """The folder of a repository's files that match `patterns`.

    The cached snapshot is used if it `is_complete`, or if an earlier download of it finished.
    """
    os.environ.setdefault('HF_HUB_DISABLE_TELEMETRY', '1')
    cached = _cached_snapshot(name, patterns)
    if cached and (is_complete(cached) or _done_marker(cached).exists()):
        return cached
    try:
        folder = _download(name, patterns, cancel or Cancel())
    except DownloadError as error:
        error.cached = cached
        raise
    if not is_complete(folder):
        with suppress(OSError):
            _done_marker(folder).touch()
    return folder


@contextmanager
def snapshot(
    name: str,
    patterns: Sequence[str],
    is_complete: Callable[[Path], bool],
    cancel: Cancel | None = None,
) -> Iterator[Path]:
    """`fetch`, but if the download fails, the block gets to try whatever is cached.

    A file that it then misses is put down to that failure, which may pass.
    """
    try:
        folder = fetch(name, patterns, is_complete, cancel)
    except DownloadError as failure:
        if not failure.cached:
            raise
        try:
            yield failure.cached
        except MissingFileError as missing:
            raise ModelError(f'{missing} {failure}', transient=failure.transient) from missing
    else:
        yield folder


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
    command = [sys.executable, '-m', 'axvlm_ros.backends.hub_download', name, *patterns]
    # This package may be importable only through a `sys.path` that the program has changed.
    environment = os.environ | {'PYTHONPATH': os.pathsep.join(map(str, sys.path))}
    last_line = ''
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            with cancel.interrupting(process.terminate):
                for last_line in map(str.strip, process.stdout or ()):
                    if last_line == STARTED:  # Not before, or each retry would add to the log.
                        logger.info('Downloading %s', name)
                process.wait()
        finally:
            process.terminate()
    cancel.check()
    if process.returncode:
        raise DownloadError(
            f"'{name}' is not a folder, and cannot be downloaded from Hugging Face ({last_line}). "
            'Check the name and the network, or copy the model here and give its folder.',
            transient=process.returncode == os.EX_TEMPFAIL,
        )
    return Path(last_line)
