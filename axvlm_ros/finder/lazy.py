"""A model that is loaded at its first use."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from time import monotonic
from typing import Generic, TypeVar

from axvlm_ros.engine import Cancel
from axvlm_ros.errors import ModelError, NotReadyError

Model = TypeVar('Model')

RETRY_AFTER = 15.0
"""Seconds for which a failed load is reported again, rather than repeated."""
_FAILED = 'The finder did not load. '


class LazyModel(Generic[Model]):
    """Loads on a thread of its own, so that a first request's timeout doesn't undo a download."""

    def __init__(self, load: Callable[[Cancel, ExitStack], Model]) -> None:
        self._load = load
        self._lock = threading.Lock()
        self._closing = Cancel()
        self._resources = ExitStack()
        self._future: Future[Model] | None = None
        self._started = self._failed = 0.0

    def get(self, cancel: Cancel) -> Model:
        future = self._start()
        while not wait([future], timeout=0.05).done:
            cancel.check()
        return _result(future)

    def status(self) -> str:
        if (future := self._future) is None:
            return ''
        if not future.done():
            return f'Loading, for {monotonic() - self._started:.0f} s.'
        _result(future)
        return 'Ready.'

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            future, self._future = self._future, None
        wait([future] if future else [])
        self._resources.close()

    def _start(self) -> 'Future[Model]':
        with self._lock:
            if self._closing.is_set:
                raise NotReadyError('The model is closed. Load it again.')
            future = self._future
            has_failed = future and future.done() and future.exception()
            if future is None or (has_failed and monotonic() >= self._failed + RETRY_AFTER):
                self._started, self._future = monotonic(), (future := Future())
                run = contextvars.copy_context().run  # Errors keep the user's spelling of options.
                threading.Thread(target=run, args=(self._run, future), daemon=True).start()
            return future

    def _run(self, future: 'Future[Model]') -> None:
        try:
            with ExitStack() as resources:
                model = self._load(self._closing, resources)
                self._resources = resources.pop_all()
        except Exception as error:
            self._failed = monotonic()
            future.set_exception(error)
        else:
            future.set_result(model)


def _result(future: 'Future[Model]') -> Model:
    if error := future.exception():
        cause = str(error).removeprefix(_FAILED)  # One load may have waited for another.
        raise ModelError(_FAILED + cause) from error
    return future.result()
