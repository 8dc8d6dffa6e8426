"""Standard output and error that never raise, so that losing them loses no report."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TextIO

_losses: dict[int, str] = {}
"""Why a descriptor cannot be written."""


class _Descriptor(io.FileIO):
    """Drops everything from its first failure on, so that what did get out has no hole."""

    def __init__(self, number: int, *, is_closed: bool) -> None:
        if is_closed:  # The next file to be opened would get its number, and C libraries' text.
            os.dup2(os.open(os.devnull, os.O_WRONLY), number)
            os.set_inheritable(number, True)
        super().__init__(number, 'w', closefd=False)
        self._is_closed = is_closed

    def write(self, data: Any, /) -> int:
        if self._is_closed:
            _losses[self.fileno()] = 'It is closed'
        if self.fileno() not in _losses:
            try:
                return os.write(self.fileno(), data)
            except OSError as error:
                _losses[self.fileno()] = str(error.strerror)
        return len(data)


def output_is_lost() -> bool:
    return 1 in _losses


@contextmanager
def guarded_streams() -> Iterator[None]:
    """For the whole process. If any text was lost, exit with 2, unless a signal ended the run."""
    sys.stdout, sys.stderr = _guarded(sys.stdout, 1), _guarded(sys.stderr, 2)
    status: int | str | None = 0
    try:
        yield
    except SystemExit as end:
        status = end.code
    sys.stdout.flush()
    if output_is_lost():
        print(f'Cannot write to standard output: {_losses[1]}. Send it elsewhere.', file=sys.stderr)
    sys.stderr.flush()
    sys.exit(2 if _losses and status in (None, 0, 1) else status)


def _guarded(stream: TextIO | None, number: int) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(_Descriptor(number, is_closed=stream is None)),
        stream.encoding if stream else None,
        'backslashreplace',  # An ASCII locale must not lose an answer.
        line_buffering=True,
    )
