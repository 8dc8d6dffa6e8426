"""Work whose cost a client's schema decides, done in a child process that can be killed.

A thread would not do: `re` holds the GIL while it backtracks, and llguidance cannot be interrupted.
The child is kept between calls, so only the first pays for its start.
"""

import atexit
import json
import signal
import subprocess
import sys
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Any

from axvlm_ros.engine.cancel import Cancel
from axvlm_ros.errors import BadRequestError, ModelError

MAX_MEGABYTES = 256

_SCRIPT = Path(__file__).with_name('sandbox_child.py')
_idle: 'deque[subprocess.Popen[bytes]]' = deque()


def run_sandboxed(task: str, *arguments: str, cpu_seconds: float, cancel: Cancel) -> Any:
    """The result of a task of `sandbox_child.py`. Running out of time or memory is an error."""
    cancel.check()
    child = _take_child()
    assert child.stdin
    assert child.stdout
    try:
        with cancel.interrupting(child.kill):
            with suppress(BrokenPipeError):  # Its exit status says why.
                child.stdin.write(json.dumps([task, cpu_seconds, *arguments]).encode() + b'\n')
                child.stdin.flush()
            line = child.stdout.readline()
        cancel.check()
        if not line:
            raise _failure(task, cpu_seconds, child.wait())
    except BaseException:
        _end(child)
        raise
    _idle.append(child)
    return json.loads(line)


def _take_child() -> 'subprocess.Popen[bytes]':
    with suppress(IndexError):
        while (child := _idle.pop()).poll() is not None:
            _end(child)
        return child
    return subprocess.Popen(
        [sys.executable, '-I', _SCRIPT, str(MAX_MEGABYTES), *sys.path],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the parent. The child ends with its input.
    )


def _failure(task: str, cpu_seconds: float, status: int) -> Exception:
    limits = {
        -signal.SIGPROF: f'{cpu_seconds:g} s of CPU time',
        -signal.SIGABRT: f'{MAX_MEGABYTES} MB of memory',
        -signal.SIGSEGV: 'the whole stack',
    }
    if status not in limits:
        return ModelError(f'The process that checks schemas ended with status {status}. Ask again.')
    return BadRequestError(
        f'json_schema takes more than {limits[status]} to {task}. Simplify it: avoid nested '
        'repeats in a pattern, overlapping anyOf or oneOf, and very large bounds.'
    )


def _end(child: 'subprocess.Popen[bytes]') -> None:
    with suppress(BrokenPipeError), child:
        child.kill()


@atexit.register
def _end_idle_children() -> None:
    while _idle:
        _end(_idle.pop())
