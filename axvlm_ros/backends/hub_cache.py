"""A name on the Hugging Face hub, `owner/model@revision`, and its files in the hub's cache."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

COMMIT = re.compile('[0-9a-f]{40}')

# No part of a revision starts with a dot, so it cannot lead out of the cache's `refs`.
_NAME = re.compile(r'(\w[\w.-]*/\w[\w.-]*)(?:@(\w[\w.+=-]*(?:/\w[\w.+=-]*)*))?')


class HubName(NamedTuple):
    repository: str
    revision: str = ''
    """A branch, a tag, a commit or `refs/pr/N`. Without one, whatever `main` was when cached."""

    @classmethod
    def parse(cls, text: str) -> 'HubName | None':
        match = _NAME.fullmatch(text)
        return match and cls(match[1], match[2] or '')

    def __str__(self) -> str:
        return f'{self.repository}@{self.revision}' if self.revision else self.repository

    @property
    def commit(self) -> str:
        """The revision, if it is a whole commit id."""
        return self.revision.lower() if COMMIT.fullmatch(self.revision.lower()) else ''

    @property
    def may_move(self) -> bool:
        """Whether to ask the hub for its commit, even if one is cached."""
        return bool(self.revision and not self.commit)

    @property
    def folder(self) -> Path:
        """The repository's folder in the cache."""
        os.environ.setdefault('HF_HUB_DISABLE_TELEMETRY', '1')
        from huggingface_hub import constants

        cache = Path(constants.HF_HUB_CACHE).expanduser().resolve()
        return cache / f'models--{self.repository.replace("/", "--")}'

    def cached_snapshot(self) -> Path | None:
        with suppress(OSError, ValueError):
            commit = self.commit or self._ref.read_text().strip()
            if COMMIT.fullmatch(commit) and (self.folder / 'snapshots' / commit).is_dir():
                return self.folder / 'snapshots' / commit
        return None

    def make_current(self, snapshot: Path) -> None:
        """Have this commit used offline. Until now, an earlier and whole one still was."""
        if not self.commit and self.cached_snapshot() != snapshot:
            with suppress(OSError):
                self._ref.parent.mkdir(parents=True, exist_ok=True)
                self._ref.write_text(snapshot.name)

    @property
    def _ref(self) -> Path:
        return self.folder / 'refs' / (self.revision or 'main')


def record_download(snapshot: Path, files: Sequence[str]) -> None:
    """Note what a download sets out to fetch."""
    with suppress(OSError):
        _manifest(snapshot).parent.mkdir(parents=True, exist_ok=True)
        _manifest(snapshot).write_text(json.dumps([*files]))


def is_downloaded(snapshot: Path) -> bool | None:
    """Whether our download finished; None if nothing records one."""
    manifest = _manifest(snapshot)
    with suppress(OSError, ValueError, TypeError, RecursionError):
        if files := json.loads(manifest.read_bytes()):
            return all((snapshot / file).exists() for file in files)
    return manifest.with_suffix('').exists() or None  # Release 0.1.0's empty marker.


def _manifest(snapshot: Path) -> Path:
    return snapshot.parent.parent / f'.axvlm-{snapshot.name}.json'


def remove_partial_files(name: HubName) -> None:
    """huggingface_hub neither resumes nor removes the partial file of a process that was ended.

    It holds a file's lock while it writes, so another process's download is left alone.
    """
    from filelock import FileLock

    locks = name.folder.parent / '.locks' / name.folder.name
    for path in name.folder.glob('blobs/*.incomplete'):
        etag = path.name.partition('.')[0]
        with suppress(OSError), FileLock(locks / f'{etag}.lock', timeout=0):
            path.unlink()


def blob_sizes(name: HubName) -> dict[str, int]:
    """It changes for as long as any process downloads from the repository."""
    sizes = {}
    for path in name.folder.glob('blobs/*'):
        with suppress(OSError):
            sizes[path.name] = path.stat().st_size
    return sizes
