"""A folder of cases: pictures, the spec that asks about them, and the node's parameters.

A picture is on the disk before the spec names it, and the spec is replaced whole or not at all.
So a kill, a full disk or a power cut leaves a spec that runs.
"""

import fcntl
import hashlib
import itertools
import math
import os
import shlex
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from axvlm_ros.dispatch import Settings
from axvlm_ros.dispatch.evidence import Evidence
from axvlm_ros.errors import BadRequestError
from axvlm_ros.replay.cases.checks import Truth, checks_of, is_find, question_keys
from axvlm_ros.replay.cases.entries import Entry
from axvlm_ros.replay.cases.params import has_params, params_file
from axvlm_ros.replay.cases.spec_file import CannotAddError, SpecFile, parse_spec_file, read_bytes
from axvlm_ros.replay.cases.yaml_text import quoted
from axvlm_ros.replay.reports.files import atomic_write, explain_write_errors
from axvlm_ros.replay.spec import RECORDED_SPEC
from axvlm_ros.yaml_file import MAX_BYTES, MAX_VALUES

PARAMS = 'params.yml'
"""Not .yaml, so that FOLDER/*.yaml is only specs."""
MAX_MB = 500.0
_ATTEMPTS = 3


class FolderFullError(BadRequestError):
    """One more case would pass `max_mb`, or the size of spec that can be read."""


class _EditedMeanwhileError(Exception):
    """The new spec is dropped, as it lacks an edit that was saved while it was being written."""


@dataclass(frozen=True)
class Saved:
    spec: Path
    picture: Path
    params: Path

    @property
    def command(self) -> str:
        return shlex.join(['axvlm', 'test', str(self.spec), '--params-file', str(self.params)])


class CaseFolder:
    """Any thread and any process may add to it. Nothing is written before the first case."""

    def __init__(self, path: str | os.PathLike[str], max_mb: float = MAX_MB) -> None:
        if not 0 < max_mb < math.inf:
            raise BadRequestError(f'--max-mb is {max_mb:g}; give a number of megabytes above 0.')
        self.path = Path(path).absolute()
        self.spec = self.path / RECORDED_SPEC
        self._pictures = self.path / 'pictures'
        self._max_mb = max_mb
        self._parsed: SpecFile | None = None
        self._used = 0
        self._used_at: object = None
        """The `_signature` at which the folder held `_used` bytes."""

    def check(self) -> None:
        """Raise now what would refuse any case later."""
        with self._locked():
            self._check_room(self._parse(read_bytes(self.spec)), 0)

    def save(
        self, evidence: Evidence, settings: Settings, truth: Truth | None = None, kept_by: str = ''
    ) -> Saved:
        """With no `truth`, the check expects what the model said, and is marked so."""
        checks = checks_of(evidence, settings, truth or Truth())
        if kept_by:
            checks = [check | {'kept_by': quoted(kept_by)} for check in checks]
        return self._add(Entry(evidence, checks, time.time()), settings)

    def note(self, evidence: Evidence, settings: Settings, why: str) -> Saved:
        """Keep the frame of an answer that makes no check, with a comment."""
        keys = {} if is_find(evidence) else question_keys(evidence, settings)
        return self._add(Entry(evidence, [keys], time.time(), why), settings)

    def _add(self, entry: Entry, settings: Settings) -> Saved:
        assert entry.evidence.scene
        frame = entry.evidence.scene.messages[-1]
        data, suffix = bytes(frame.data), '.png' if frame.format == 'png' else '.jpg'
        name = hashlib.sha256(data).hexdigest()[:12] + suffix
        with self._locked():
            picture = _own_or_free(self._pictures / name, lambda path: path.read_bytes() == data)
            params = _own_or_free(self.path / PARAMS, lambda path: has_params(path, settings))
            files = {picture: data, params: params_file(settings).encode()}
            lines = entry.lines(f'pictures/{picture.name}', params.name * (params.name != PARAMS))
            for _ in range(_ATTEMPTS):
                with suppress(_EditedMeanwhileError):
                    self._write(files, lines)
                    return Saved(self.spec, picture, params)
        raise CannotAddError(f"Another program keeps changing '{self.spec}'. Stop it first.")

    def _write(self, files: dict[Path, bytes], lines: list[str]) -> None:
        before = read_bytes(self.spec)
        grown = self._parse(before).with_lines(lines)
        files = {path: content for path, content in files.items() if not path.exists()}
        added = sum(map(len, files.values()))
        self._check_room(grown, added)
        if not self._pictures.is_dir():
            self._pictures.mkdir()
            _sync(self.path)
        for path, content in files.items():
            with atomic_write(path) as file:
                file.write(content)
            _sync(path.parent)
        self._replace_spec(before, grown)
        self._parsed = grown
        self._used += added + len(grown.data) - len(before)
        self._used_at = self._signature()

    def _parse(self, data: bytes) -> SpecFile:
        known = self._parsed.followed_by(data) if self._parsed else None
        self._parsed = known or parse_spec_file(self.spec, data)
        return self._parsed

    def _check_room(self, spec: SpecFile, added: int) -> None:
        if spec.is_too_large:
            raise FolderFullError(
                f"'{self.spec}' is full: a spec holds at most {MAX_BYTES / 1e6:g} MB and "
                f'{MAX_VALUES:,} keys and values. Nothing was deleted. Choose another folder.'
            )
        if (signature := self._signature()) != self._used_at:
            self._used, self._used_at = _bytes_in(self.path), signature
        # For a moment, the new spec lies beside the old.
        if self._used + added + len(spec.data) > self._max_mb * 1e6:
            raise FolderFullError(
                f"'{self.path}' holds {self._used / 1e6:.3g} MB, and one more case would pass the "
                f'limit of {self._max_mb:g} MB. Nothing was deleted. Raise --max-mb, or choose '
                'another folder.'
            )

    def _replace_spec(self, before: bytes, grown: SpecFile) -> None:
        with atomic_write(self.spec) as file:
            file.write(grown.data)
            file.flush()
            os.fsync(file.fileno())  # The slow step goes first, as an editor takes no lock.
            with suppress(OSError):  # There is no spec yet, or the disk is FAT.
                shutil.copymode(self.spec, file.name)
            if read_bytes(self.spec) != before:
                raise _EditedMeanwhileError
        _sync(self.path)

    def _signature(self) -> object:
        """It changes when a file comes or goes, and with the spec."""
        found = [path.stat() for path in (self.path, self._pictures, self.spec) if path.exists()]
        return [(each.st_mtime_ns, each.st_size) for each in found]

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with explain_write_errors(self.path):
            self.path.mkdir(parents=True, exist_ok=True)
            with (self.path / '.spec.lock').open('ab') as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)  # Each open is its own, so threads wait too.
                yield


def _own_or_free(first: Path, is_own: Callable[[Path], bool]) -> Path:
    """NAME, NAME-2 and so on: the first that is free, or already holds what is wanted."""
    others = (first.with_stem(f'{first.stem}-{number}') for number in itertools.count(2))
    return next(
        path
        for path in itertools.chain([first], others)
        if not os.path.lexists(path) or (path.is_file() and is_own(path))
    )


def _bytes_in(folder: Path | str) -> int:
    total = 0
    with suppress(OSError), os.scandir(folder) as entries:  # Such as a disk's lost+found.
        for entry in entries:
            with suppress(FileNotFoundError):
                is_folder = entry.is_dir(follow_symlinks=False)
                total += _bytes_in(entry.path) if is_folder else os.lstat(entry).st_size
    return total


def _sync(folder: Path) -> None:
    """A new name survives a power cut only once its folder is on the disk."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
