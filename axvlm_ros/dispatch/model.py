"""The model's life: loaded and freed on the worker, and asked about from the other thread."""

import ctypes
import gc
import logging
from functools import partial
from time import monotonic

from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.engine import Cancel, Vlm
from axvlm_ros.errors import ModelError, NotReadyError, VlmError
from axvlm_ros.loading import load

logger = logging.getLogger(__name__)


class Model:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._owned: Vlm | None = None  # The worker's own reference, which `_free` closes.
        self._outcome: Vlm | VlmError | None = None
        self._loading: Cancel | None = None
        self._began = 0.0

    @property
    def is_configured(self) -> bool:
        """Whether it is loading, is loaded, or failed to load."""
        return self._loading is not None

    def ready(self) -> Vlm:
        """The loaded model, or the error that a request gets instead."""
        if not self.is_configured:
            raise NotReadyError('No model is loaded. Configure and activate the node.')
        if self._outcome is None:
            raise NotReadyError(
                f'The model has been loading for {monotonic() - self._began:.0f} s. Ask again soon.'
            )
        if isinstance(self._outcome, VlmError):
            raise ModelError(f'The model did not load. {self._outcome}')
        return self._outcome

    def load(self, settings: Settings) -> None:
        self._loading = cancel = Cancel()
        self._began = monotonic()
        self._worker.run(partial(self._load, settings, cancel), partial(self._loaded, cancel))

    def unload(self) -> None:
        """Stop a load that is under way; free the model once the worker is done with it."""
        if self._loading:
            self._loading.set()
            self._loading = self._outcome = None
            self._worker.run(self._free, self._freed)

    def _load(self, settings: Settings, cancel: Cancel) -> Vlm:
        self._owned = load(settings.model, cancel=cancel, **settings.options)
        return self._owned

    def _loaded(self, cancel: Cancel, outcome: Vlm | VlmError) -> None:
        if cancel.is_set:
            return
        self._outcome = outcome
        if isinstance(outcome, VlmError):
            logger.error('The model did not load. %s', outcome)
        else:
            logger.info('The model is ready, after %.1f s.', monotonic() - self._began)

    def _free(self) -> None:
        if self._owned:
            self._owned.close()
        self._owned = None
        gc.collect()
        if trim := getattr(ctypes.CDLL(None), 'malloc_trim', None):  # glibc keeps freed pages.
            trim(0)

    @staticmethod
    def _freed(error: VlmError | None) -> None:
        if error:
            logger.error('The model was not freed. %s', error)
