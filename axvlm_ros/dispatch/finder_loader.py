"""Loading the finder for a first find, away from the model's worker."""

from functools import partial

import numpy as np

from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.engine import Cancel
from axvlm_ros.engine.finder import Finder
from axvlm_ros.errors import VlmError, parameter_spelling


class FinderLoader:
    """So questions and watches go on during a download, and the find gets a frame from after it."""

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._load: Cancel | None = None
        self._is_loaded = False

    @property
    def is_loading(self) -> bool:
        return self._load is not None

    def load(self, finder: Finder | None) -> None:
        """Start, unless it is loaded. If that fails, the find itself gets the error."""
        if finder and not (self._is_loaded or self.is_loading):
            self._load = cancel = Cancel()
            self._worker.run(partial(_warm_up, finder, cancel), partial(self._on_done, cancel))

    def reset(self) -> None:
        """The finder is being closed."""
        if self._load:
            self._load.set()
        self._load, self._is_loaded = None, False

    def _on_done(self, cancel: Cancel, error: VlmError | None) -> None:
        if not cancel.is_set:
            self._load, self._is_loaded = None, error is None


@parameter_spelling()
def _warm_up(finder: Finder, cancel: Cancel) -> None:
    finder.find(np.zeros((32, 32, 3), np.uint8), [], 1.0, cancel)
