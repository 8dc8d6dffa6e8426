"""The queue in front of the worker: priorities, deadlines and cancel."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any, Generic, TypeVar

from axvlm_ros.dispatch.answering import as_vlm_error
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.engine import Cancel
from axvlm_ros.errors import CanceledError, DeadlineError, VlmError

_Result = TypeVar('_Result')


@dataclass(eq=False)
class Job(Generic[_Result]):
    prepare: Callable[[Cancel], Callable[[], _Result]]
    """Called when its turn comes, to pick the frames. It returns the chore for the worker."""
    finish: Callable[[_Result | VlmError], None]
    """Called exactly once."""
    timeout: float
    background: bool = False
    submitted: float = field(default_factory=monotonic)
    cancel: Cancel = field(default_factory=Cancel)
    finished: float | None = None


class Dispatcher:
    """Gives the worker one job at a time: questions in order, then background work.

    A job that is stopped is finished at once, without waiting for the model to notice.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._queue: list[Job[Any]] = []
        self._running: Job[Any] | None = None

    @property
    def waiting(self) -> int:
        """The questions that wait for their turn."""
        return sum(not job.background for job in self._queue)

    @property
    def ignored_for(self) -> float:
        """Seconds that the model has gone on with a job that was stopped."""
        job = self._running
        return monotonic() - job.finished if job and job.finished else 0.0

    def submit(self, job: Job[Any]) -> None:
        self._queue.append(job)
        if self._running and self._running.background and not job.background:
            self.stop(self._running, CanceledError('A question interrupted this background work.'))
        self._start_next()

    def stop(self, job: Job[Any], reason: VlmError) -> None:
        if job in self._queue:
            self._queue.remove(job)
        job.cancel.set()
        self._finish(job, reason)

    def stop_all(self, reason: VlmError) -> None:
        for job in self._jobs():
            self.stop(job, reason)

    def expire(self) -> None:
        """Stop the jobs that are past their deadline, on the steady clock."""
        for job in self._jobs():
            if job.finished is None and monotonic() - job.submitted >= job.timeout:
                where = 'the model was still working' if job is self._running else 'it was queued'
                reason = f'There was no answer within {job.timeout:g} s: {where}.'
                self.stop(job, DeadlineError(f'{reason} Raise timeout, or ask for less.'))

    def _jobs(self) -> list[Job[Any]]:
        return [self._running, *self._queue] if self._running else list(self._queue)

    def _start_next(self) -> None:
        while self._queue and not self._running:
            job = min(self._queue, key=lambda job: job.background)
            self._queue.remove(job)
            try:
                chore = job.prepare(job.cancel)
            except Exception as error:
                self._finish(job, as_vlm_error(error))
            else:
                self._running = job
                self._worker.run(chore, partial(self._returned, job))

    def _returned(self, job: Job[Any], result: Any) -> None:
        try:
            self._finish(job, result)
        finally:
            self._running = None
            self.expire()
            self._start_next()

    @staticmethod
    def _finish(job: Job[Any], result: Any) -> None:
        if job.finished is None:
            job.finished = monotonic()
            job.finish(result)
