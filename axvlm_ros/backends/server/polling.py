"""Reading a blocking stream with a chance to act while it is silent."""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from typing import Any

from axvlm_ros.engine import Cancel

SILENCE = object()

_POLL_SECONDS = 0.05
_END = object()


def polled(read: Callable[[Cancel], Iterator[Any]], cancel: Cancel) -> Generator[Any, None, None]:
    """What `read` yields on a thread of its own, and `SILENCE` while it yields nothing."""
    items: SimpleQueue[Any] = SimpleQueue()
    stop = Cancel()

    def run() -> None:
        try:
            for item in read(stop):
                items.put(item)
            items.put(_END)
        except Exception as error:
            items.put(error)

    with cancel.interrupting(stop.set):
        try:
            # The context holds the user's spelling of the options that errors name.
            threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
            while True:
                item = SILENCE
                with suppress(Empty):
                    item = items.get(timeout=_POLL_SECONDS)
                cancel.check()
                if item is _END:
                    return
                if isinstance(item, Exception):
                    raise item
                yield item
        finally:
            stop.set()
