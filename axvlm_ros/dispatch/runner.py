"""A job's life, from top to bottom: admit, schedule, run, publish."""

from collections.abc import Callable
from functools import partial
from typing import Any

from axvlm_ros.dispatch.answering import as_vlm_error
from axvlm_ros.dispatch.scheduler import Job, Scheduler
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.engine import Vlm


class JobRunner:
    """Gives one scheduler's jobs to one worker. `ready_model` raises if there is no model."""

    def __init__(
        self,
        scheduler: Scheduler[Any],
        worker: Worker,
        ready_model: Callable[[], Vlm],
        update_clock: Callable[[], None] = lambda: None,
    ) -> None:
        self._scheduler = scheduler
        self._worker = worker
        self._ready_model = ready_model
        self._update_clock = update_clock

    def submit(self, job: Job[Any]) -> None:
        try:
            job.admit()
        except Exception as error:
            self._scheduler.stop(job, as_vlm_error(error))
        else:
            self._scheduler.submit(job)
            self.run_next_job()

    def run_next_job(self) -> None:
        while job := self._scheduler.start_next():
            try:
                vlm = self._ready_model()
                job.prepare()
            except Exception as error:
                self._scheduler.complete(as_vlm_error(error))
            else:
                self._worker.run(partial(job.run, vlm), self._on_job_done)

    def _on_job_done(self, result: object) -> None:
        self._update_clock()
        try:
            self._scheduler.complete(result)  # Calls the job's `publish`.
        finally:
            self._scheduler.expire()
            self.run_next_job()
