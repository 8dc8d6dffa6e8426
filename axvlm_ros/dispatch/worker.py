"""Where slow work runs, so that the runtime's own thread never waits for the model."""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Protocol, TypeVar

from axvlm_ros.dispatch.answering import as_vlm_error
from axvlm_ros.errors import VlmError

Result = TypeVar('Result')


class Worker(Protocol):
    """Runs tasks one at a time, in order. Only tasks use the model.

    All other state belongs to the runtime's thread, which is why this package has no locks.
    """

    def run(self, task: Callable[[], Result], on_done: Callable[[Result | VlmError], None]) -> None:
        """Run `task`, and later call `on_done` with its result or error on the runtime's thread."""

    def post(self, callback: Callable[[], object]) -> None:
        """From inside a task, have the runtime's thread make a call."""


class InlineWorker(Worker):
    """Runs each task at once, on the runtime's thread: for where no time passes meanwhile."""

    def run(self, task: Callable[[], Result], on_done: Callable[[Result | VlmError], None]) -> None:
        on_done(_result_of(task))

    def post(self, callback: Callable[[], object]) -> None:
        callback()


class ThreadWorker(Worker):
    """The node's worker. `call_soon` hands a callback to the runtime's thread, from any thread."""

    def __init__(self, call_soon: Callable[[Callable[[], object]], None]) -> None:
        self._call_soon = call_soon
        self._tasks: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        # A daemon, so that a model that never returns cannot keep the process alive.
        threading.Thread(target=self._work, name='vlm-worker', daemon=True).start()

    def run(self, task: Callable[[], Result], on_done: Callable[[Result | VlmError], None]) -> None:
        self._tasks.put(lambda: self.post(partial(on_done, _result_of(task))))

    def post(self, callback: Callable[[], object]) -> None:
        self._call_soon(callback)

    def wait(self, timeout: float) -> bool:
        """Whether the tasks given so far have ended within `timeout` seconds."""
        reached = threading.Event()
        self._tasks.put(reached.set)
        return reached.wait(timeout)

    def stop(self) -> None:
        """End the thread after the tasks given so far."""
        self._tasks.put(None)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
            del task  # It may hold frames, and the next task may be long in coming.


def _result_of(task: Callable[[], Result]) -> Result | VlmError:
    try:
        return task()
    except Exception as error:
        return as_vlm_error(error)
