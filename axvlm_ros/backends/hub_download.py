"""The child process of `hub`: `python -m axvlm_ros.backends.hub_download REPOSITORY REVISION`

Each line in and out is JSON. It prints the `sizes` of the repository's files and their `folder` in
the cache. Then it downloads each list of files that it reads, and prints that it is `done`. At a
fault it prints the `error`, its `remedy` and whether it is `transient`. It ends with its input.
"""

import glob
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from queue import SimpleQueue
from time import monotonic
from typing import NoReturn, TypeVar

from huggingface_hub import constants, list_repo_tree, model_info, snapshot_download
from huggingface_hub.hf_api import RepoFile

from axvlm_ros.backends.hub_cache import COMMIT, HubName, blob_sizes, remove_partial_files
from axvlm_ros.backends.hub_faults import StalledError, is_transient, reason, remedy

Result = TypeVar('Result')

STALL_LIMIT = 60
"""Seconds without progress, unless HF_HUB_DOWNLOAD_TIMEOUT gives others."""
_CLEAN_UP = '--clean-up'


def main(name: HubName) -> None:
    requests: SimpleQueue[str] = SimpleQueue()
    signal.signal(signal.SIGTERM, lambda *_: _end(name))
    threading.Thread(target=_read_requests, args=(name, requests), daemon=True).start()
    constants.DOWNLOAD_CHUNK_SIZE = 1 << 16  # With its 10 MB, a slow link would show no progress.
    try:
        remove_partial_files(name)  # As a power cut leaves them.
        folder, sizes = _unless_stalled(name, partial(_list_files, name))
        _reply(name, sizes=sizes, folder=str(folder))
        while True:
            _unless_stalled(name, partial(_download, name, json.loads(requests.get()), folder))
            _reply(name, done=True)
    except Exception as error:
        _reply(name, error=reason(error), remedy=remedy(error, name), transient=is_transient(error))
    _end(name)


def _read_requests(name: HubName, requests: 'SimpleQueue[str]') -> None:
    for line in sys.stdin:
        requests.put(line)
    _end(name)  # The parent is gone.


def _reply(name: HubName, **fields: object) -> None:
    try:
        print(json.dumps(fields), flush=True)
    except BrokenPipeError:
        _end(name)


def _end(name: HubName) -> NoReturn:
    """Only a new program stops the client's threads and frees their locks."""
    os.execv(sys.executable, [sys.executable, '-m', __spec__.name, *name, _CLEAN_UP])


def _unless_stalled(name: HubName, work: Callable[[], Result]) -> Result:
    """Some of the client's requests have no time limit, and others are retried without end."""
    is_set = 'HF_HUB_DOWNLOAD_TIMEOUT' in os.environ
    limit = constants.HF_HUB_DOWNLOAD_TIMEOUT if is_set else STALL_LIMIT
    future = ThreadPoolExecutor(1).submit(work)
    sizes, since = blob_sizes(name), monotonic()
    while not wait([future], timeout=0.25).done:
        if (now := blob_sizes(name)) != sizes:
            sizes, since = now, monotonic()
        elif monotonic() - since > limit:
            raise StalledError(f'nothing has arrived for {limit} s')
    return future.result()


def _list_files(name: HubName) -> tuple[Path, dict[str, int]]:
    # Asked for no revision, a mirror may answer with a commit that it does not hold.
    revision, timeout = name.commit or name.revision or 'main', constants.HF_HUB_ETAG_TIMEOUT
    commit = model_info(name.repository, revision=revision, timeout=timeout).sha or ''
    if not COMMIT.fullmatch(commit) or name.commit not in ('', commit):
        raise ValueError(f'{constants.ENDPOINT} answered with the commit {commit!r}')
    # Some mirrors leave the sizes out of `model_info`.
    tree = list_repo_tree(name.repository, recursive=True, revision=commit)
    sizes = {entry.path: entry.size for entry in tree if isinstance(entry, RepoFile)}
    return name.folder / 'snapshots' / commit, sizes


def _download(name: HubName, files: list[str], folder: Path) -> None:
    """`snapshot_download` alone may leave a partial cache, if it loses the hub."""
    patterns = [*map(glob.escape, files)]
    snapshot_download(name.repository, revision=folder.name, allow_patterns=patterns)
    for file in files:
        if not (folder / file).exists():
            raise ConnectionError(f'the download broke off before {file}')


if __name__ == '__main__':
    (remove_partial_files if _CLEAN_UP in sys.argv else main)(HubName(*sys.argv[1:3]))
