"""Model files from the Hugging Face hub, with no network once they are on disk."""

import json
import logging
import os
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from axvlm_ros.backends.hub_cache import (
    HubName,
    is_downloaded,
    record_download,
    remove_partial_files,
)
from axvlm_ros.backends.listing import Listing
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import MissingFileError, ModelError

logger = logging.getLogger(__name__)

_ENDED = {'error': 'its process ended early', 'remedy': 'Try again.', 'transient': False}


class DownloadError(ModelError):
    """The hub did not give the files."""


class Repository(Listing):
    """A model on the hub. A child process fetches its files, as no thread could be canceled."""

    is_on_hub = True

    def __init__(self, name: HubName, process: 'subprocess.Popen[str]', cancel: Cancel) -> None:
        self.name, self.hub_name = name.repository, name
        self._process, self._cancel = process, cancel
        reply = self._receive()
        self.sizes, self._folder = reply['sizes'], Path(reply['folder'])

    def fetch(self, files: Sequence[str]) -> Path:
        if not all((self._folder / file).exists() for file in files):
            self._request(files)
        return self._folder

    def download(self, files: Sequence[str]) -> Path:
        """The last `fetch`: of all that the model needs. It is cached once they are all there."""
        record_download(self._folder, files)
        if missing := [file for file in files if not (self._folder / file).exists()]:
            megabytes = f'{sum(self.sizes[file] for file in missing) / 1e6:,.0f}'
            logger.info('Downloading %s@%s (%s MB)', self.name, self._folder.name, megabytes)
            self._request(missing)
        self._process.kill()
        self.hub_name.make_current(self._folder)
        return self._folder

    def _request(self, files: Sequence[str]) -> None:
        with suppress(BrokenPipeError):
            print(json.dumps([*files]), file=self._process.stdin, flush=True)
        self._receive()

    def _receive(self) -> dict[str, Any]:
        with self._cancel.interrupting(self._process.kill):
            line = next((line for line in self._process.stdout or () if line.startswith('{"')), '')
        self._cancel.check()
        reply: dict[str, Any] = json.loads(line) if line.endswith('\n') else _ENDED
        if 'error' in reply:
            raise DownloadError(
                f"'{self.hub_name}' is not a folder, and cannot be downloaded from Hugging Face "
                f'({reply["error"]}). {reply["remedy"]}',
                transient=reply['transient'],
            )
        return reply


def fetch(
    name: str,
    patterns: Sequence[str],
    is_complete: Callable[[Path], bool],
    cancel: Cancel | None = None,
) -> Path:
    """A folder with the repository's top files that match. The cache does if it `is_complete`."""
    hub_name = HubName.parse(name) or HubName(name)
    cached = hub_name.cached_snapshot()
    usable = cached if cached and is_complete(cached) else None
    if usable and not hub_name.may_move:
        return usable
    try:
        with _connect(hub_name, cancel) as repository:
            logger.info('Downloading %s: %s', name, ', '.join(patterns))
            folder = repository.fetch(repository.find(*patterns, depth=0))
    except DownloadError as failure:
        if not usable:
            raise
        _warn_not_refreshed(usable, failure)
        return usable
    if not (cached and is_downloaded(cached)):  # A few files must not displace a whole model.
        hub_name.make_current(folder)
    return folder


@contextmanager
def listing(
    name: HubName, is_complete: Callable[[Path], bool], cancel: Cancel | None = None
) -> Iterator[Listing]:
    """The cached model if it is whole and its revision cannot move, or else its `Repository`.

    `is_complete` judges a cache that another program filled.
    """
    cached = None if name.may_move else name.cached_snapshot()
    is_whole = cached and is_downloaded(cached)
    if cached and (is_whole or (is_whole is None and is_complete(cached))):
        yield Listing(cached)
        return
    with ExitStack() as stack:
        try:
            repository = stack.enter_context(_connect(name, cancel))
        except DownloadError as failure:
            with cached_instead(name, failure) as folder:
                yield Listing(folder)
        else:
            yield repository


@contextmanager
def cached_instead(name: HubName, failure: DownloadError) -> Iterator[Path]:
    """A cache that may be whole, for the block to try. What it lacks is put down to `failure`."""
    cached = name.cached_snapshot()
    if not cached or is_downloaded(cached) is False:
        raise failure
    if name.may_move:
        _warn_not_refreshed(cached, failure)
    try:
        yield cached
    except MissingFileError as missing:
        raise ModelError(f'{missing} {failure}', transient=failure.transient) from missing


def _warn_not_refreshed(cached: Path, failure: DownloadError) -> None:
    logger.warning('Using the cached commit %s, which may be out of date. %s', cached.name, failure)


@contextmanager
def _connect(name: HubName, cancel: Cancel | None) -> Iterator[Repository]:
    command = [sys.executable, '-m', 'axvlm_ros.backends.hub_download', *name]
    # Xet writes its files in bursts, so on a slow link it would be taken for stalled.
    environment = {'HF_HUB_DISABLE_XET': '1', 'HF_HUB_DISABLE_TELEMETRY': '1', **os.environ}
    # This package may be importable only through a `sys.path` that the program has changed.
    environment['PYTHONPATH'] = os.pathsep.join(map(str, sys.path))
    pipe = subprocess.PIPE
    # In a session of its own, it outlives a signal to our whole group, and can clean up.
    with subprocess.Popen(
        command, env=environment, stdin=pipe, stdout=pipe, text=True, start_new_session=True
    ) as process:
        try:
            yield Repository(name, process, cancel or Cancel())
        finally:
            process.kill()
            process.wait()
            remove_partial_files(name)
            if process.stdin:
                with suppress(BrokenPipeError):  # Else Popen's own close raises it.
                    process.stdin.close()
