"""Keeping signals from ending the process with memory still held on the NPU."""

import ctypes
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TERMINATING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_sigaction = ctypes.CDLL(None).sigaction


def _current_action(number: int) -> 'ctypes.Array[ctypes.c_size_t]':
    """The `struct sigaction` in force, whose first word is the handler.

    Python's `signal` does not know of a handler that C code, such as rclpy's, set after start-up.
    """
    action = (ctypes.c_size_t * 64)()
    _sigaction(number, None, action)
    return action


def _settable_signals() -> list[signal.Signals]:
    """Python runs handlers on the main thread only, and cannot restore one that C code set."""
    is_main = threading.current_thread() is threading.main_thread()
    return [number for number in _TERMINATING if is_main and signal.getsignal(number) is not None]


def exit_on_signals() -> None:
    """Turn unhandled terminating signals into `SystemExit`, so that the exit hooks run."""
    for number in _settable_signals():
        if _current_action(number)[0] == signal.SIG_DFL:
            signal.signal(number, lambda received, frame: sys.exit(128 + received))


@contextmanager
def signals_deferred() -> Iterator[None]:
    """Hold back terminating signals until the block ends, so that no handler raises inside it."""
    received: list[int] = []
    actions = {number: _current_action(number) for number in _settable_signals()}
    handlers = {
        number: signal.signal(number, lambda number, frame: received.append(number))
        for number in actions
    }
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
            _sigaction(number, actions[number], None)
        for pending in received:
            signal.raise_signal(pending)
