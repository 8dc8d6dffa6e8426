"""The runtime's one model: empty, loading, loaded, failed, or waiting to be tried again."""

import gc
import logging
import math
from collections.abc import Callable
from functools import partial

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.heap import trim_heap
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.engine import Cancel, Vlm
from axvlm_ros.errors import ModelError, NotReadyError, VlmError, parameter_spelling
from axvlm_ros.loading import load

logger = logging.getLogger(__name__)

LOADING = 'The model has been loading'  # Clients tell a load from an inactive node by this.
# `vlm_wait` tells by these endings of the model's diagnostic that a failure is not final.
WILL_RETRY = 'It will be tried again.'
RETRYING = 'It is being tried again.'

_FIRST_DELAY = 1.0
_LONGEST_DELAY = 15.0
_LOG_PERIOD = 300.0


class ModelSlot:
    """Loads and frees the model on the worker, and reports its state on the runtime's thread.

    A load that fails with a transient error is retried, with exponential back-off on steady time.
    """

    def __init__(self, clock: Clock, worker: Worker) -> None:
        self._clock = clock
        self._worker = worker
        self._owned: Vlm | None = None  # Only the worker touches this reference.
        self._result: Vlm | VlmError | None = None
        self._cancel_load: Cancel | None = None
        self._attempt: Callable[[], None] = lambda: None
        self._load_started = 0.0
        self._delay = _FIRST_DELAY
        self._retry_at = math.inf
        self._quiet_until = -math.inf

    @property
    def is_configured(self) -> bool:
        """Whether the model is loading, is loaded, or failed to load."""
        return self._cancel_load is not None

    @property
    def is_loaded(self) -> bool:
        return isinstance(self._result, Vlm)

    def get(self) -> Vlm:
        """The loaded model. Otherwise, raise the error that a request should get."""
        if not self.is_configured:
            raise NotReadyError('No model is loaded. Configure and activate the node.')
        if self._result is None:
            raise NotReadyError(f'{LOADING} for {self._seconds_loading():.0f} s. Ask again soon.')
        if isinstance(self._result, VlmError):
            raise ModelError(self._explain(self._result))
        return self._result

    def load(self, settings: Settings) -> None:
        """Start to load the model, and return."""
        self._cancel_load = cancel = Cancel()
        self._load_started = self._clock.steady()
        self._delay, self._quiet_until = _FIRST_DELAY, -math.inf
        task, on_done = partial(self._load, settings, cancel), partial(self._on_loaded, cancel)
        self._attempt = partial(self._worker.run, task, on_done)
        self._attempt()

    def tick(self) -> None:
        """Retry a failed load, if that is due."""
        if self._clock.steady() >= self._retry_at:
            self._retry_at = math.inf
            self._attempt()

    def borrow(self, vlm: Vlm) -> None:
        """Use a model that is loaded already. Its owner closes it."""
        self._cancel_load, self._result = Cancel(), vlm

    def unload(self) -> None:
        """Stop loading and retrying; free the model once the worker is done with it."""
        if self._cancel_load:
            self._cancel_load.set()
            self._cancel_load = self._result = None
            self._retry_at = math.inf
            self._worker.run(self._free, self._on_freed)

    def _seconds_loading(self) -> float:
        return self._clock.steady() - self._load_started

    @parameter_spelling()
    def _load(self, settings: Settings, cancel: Cancel) -> Vlm:
        self._owned = load(settings.model, cancel=cancel, **settings.options)
        return self._owned

    def _on_loaded(self, cancel: Cancel, result: Vlm | VlmError) -> None:
        if cancel.is_set:
            return
        self._result = result
        if isinstance(result, VlmError):
            self._on_failed(result)
        else:
            logger.info('The model is ready, after %.1f s.', self._seconds_loading())

    def _on_failed(self, error: VlmError) -> None:
        now = self._clock.steady()
        if error.transient:
            self._retry_at = now + self._delay
            self._delay = min(2 * self._delay, _LONGEST_DELAY)
        if not error.transient or now >= self._quiet_until:
            self._quiet_until = now + _LOG_PERIOD
            logger.error('%s', self._explain(error))

    def _explain(self, error: VlmError) -> str:
        failure = f'The model did not load. {error}'
        if not error.transient:
            return failure
        return f'{failure} {WILL_RETRY if self._retry_at < math.inf else RETRYING}'

    def _free(self) -> None:
        if self._owned:
            self._owned.close()
        self._owned = None
        gc.collect()
        trim_heap()

    @staticmethod
    def _on_freed(error: VlmError | None) -> None:
        if error:
            logger.error('The model was not freed. %s', error)
