"""An engine in a process of its own, so that engines share neither threads nor memory."""

import multiprocessing
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

_engine: Any = None


def _start(factory: Callable[[], Any]) -> str:
    global _engine
    _engine = factory()
    return _engine.version


def _call(method: str, *arguments: Any) -> Any:
    return getattr(_engine, method)(*arguments)


def _peak_rss_mb() -> float:
    """Unlike ru_maxrss, this does not start from the parent's peak."""
    kibibytes = re.findall(r'VmHWM:\s*(\d+)', Path('/proc/self/status').read_text())[0]
    return int(kibibytes) * 1024 / 1e6


class Worker:
    """An engine in a new process. `start_s` runs from the spawn until the model is loaded."""

    def __init__(self, factory: Callable[[], Any]) -> None:
        began = time.perf_counter()
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context('spawn'))
        self.version = self._pool.submit(_start, factory).result()
        self.start_s = time.perf_counter() - began

    def call(self, method: str, *arguments: Any) -> Any:
        time.sleep(0.1)  # Lets the previous engine's threads stop spinning.
        return self._pool.submit(_call, method, *arguments).result()

    def stop(self) -> float:
        """End the process, and give its peak resident memory in MB."""
        with self._pool:
            return self._pool.submit(_peak_rss_mb).result()
