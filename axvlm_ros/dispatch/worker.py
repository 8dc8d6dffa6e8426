"""The one thread that touches the model."""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from axvlm_ros.dispatch.answering import as_vlm_error
from axvlm_ros.errors import VlmError

_Result = TypeVar('_Result')
Post = Callable[[Callable[[], object]], None]


class Worker:
    """Runs chores in order. `post` carries a call back to the thread that owns everything else.

    All state but the model's lives on that other thread, which is why this package has no locks.
    """

    def __init__(self, post: Post) -> None:
        self.post = post
        self._chores: SimpleQueue[Callable[[], object] | None] = SimpleQueue()
        # A daemon, so that a model that never returns cannot keep the process alive.
        self._thread = threading.Thread(target=self._work, name='vlm-worker', daemon=True)
        self._thread.start()

    def run(self, chore: Callable[[], _Result], then: Callable[[_Result | VlmError], None]) -> None:
        """Run `chore` on the worker, and post its result or its error to `then`."""

        def run_and_report() -> None:
            try:
                self.post(partial(then, chore()))
            except Exception as error:
                self.post(partial(then, as_vlm_error(error)))

        self._chores.put(run_and_report)

    def wait(self, timeout: float) -> bool:
        """Whether the chores given so far have ended within `timeout` seconds."""
        reached = threading.Event()
        self._chores.put(reached.set)
        return reached.wait(timeout)

    def stop(self) -> None:
        """End the thread after the chores given so far."""
        self._chores.put(None)

    def _work(self) -> None:
        while chore := self._chores.get():
            chore()
            del chore  # It may hold frames, and the next one may be long in coming.
