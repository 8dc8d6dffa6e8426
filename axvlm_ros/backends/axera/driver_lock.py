"""One thread at a time in the driver, whichever model it works for.

axengine gives every graph on a card the same context, and AXCL leaves it to the threads that share
a context to take turns. The board's driver is closed source, and is treated alike.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from axvlm_ros.engine import Cancel

_POLL_SECONDS = 0.05
_lock = threading.RLock()


@contextmanager
def driver_lock(cancel: Cancel | None = None) -> Iterator[None]:
    """Reentrant. `cancel` ends the wait, which can last another model's prefill or graph load."""
    while not _lock.acquire(timeout=_POLL_SECONDS):
        if cancel:
            cancel.check()
    try:
        yield
    finally:
        _lock.release()
