"""Stopping work from another thread."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from axvlm_ros.errors import CanceledError


class Cancel:
    """A cancellation token: one thread sets it, and the working thread checks it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._is_set = False
        self._interrupts: list[Callable[[], object]] = []

    @property
    def is_set(self) -> bool:
        return self._is_set

    def set(self) -> None:
        with self._lock:
            self._is_set = True
            for interrupt in self._interrupts:
                interrupt()

    def check(self) -> None:
        """Raise `CanceledError` if the flag is set."""
        if self._is_set:
            raise CanceledError('The request was canceled.')

    @contextmanager
    def interrupting(self, interrupt: Callable[[], object]) -> Iterator[None]:
        """During the block, `set` calls `interrupt`, on its own thread, to abort a blocking call.

        Once the flag is set, any exception from the block becomes `CanceledError`.
        """
        with self._lock:
            self.check()
            self._interrupts.append(interrupt)
        try:
            yield
        except Exception:
            self.check()
            raise
        finally:
            with self._lock:
                self._interrupts.remove(interrupt)
