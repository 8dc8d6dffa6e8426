"""The queue in front of the model: order, priorities, deadlines and cancellation."""

from abc import ABC, abstractmethod
from typing import Generic, TypeVar

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.engine import Cancel, Vlm
from axvlm_ros.errors import BusyError, CanceledError, DeadlineError, VlmError

Result = TypeVar('Result')


class Job(ABC, Generic[Result]):
    """One turn with the model, such as an `AskJob` or a `WatchJob`. Its times are steady time."""

    def __init__(self, created: float, timeout: float, background: bool) -> None:
        self.created = created
        self.timeout = timeout
        self.background = background
        self.finished: float | None = None
        self.cancel = Cancel()

    def admit(self) -> None:
        """Raise every error that can be known before the job's turn."""

    def is_overdue(self) -> bool:
        """Whether this background job has given way to questions for long enough."""
        return False

    def is_ready(self) -> bool:
        """Whether this question has what it needs. Until then, later ones go ahead of it."""
        return True

    @abstractmethod
    def prepare(self) -> None:
        """Pick the frames. Called when the job's turn comes, so that they are the newest."""

    @abstractmethod
    def run(self, vlm: Vlm) -> Result:
        """Ask the model. This alone runs on the worker, so it must not touch the runtime."""

    @abstractmethod
    def publish(self, result: Result | VlmError) -> None:
        """Deliver the result of `run`, or the error that ended the job. Called exactly once."""


class Scheduler(Generic[Result]):
    """Picks one job at a time: questions in order of arrival, then background jobs.

    An overdue background job takes turns with the questions, and is not preempted.

    A job that is stopped publishes its error at once, without waiting for the model to notice.
    The next job starts only when the worker has returned.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._queue: list[Job[Result]] = []
        self._running: Job[Result] | None = None
        self._is_questions_turn = False

    @property
    def waiting(self) -> int:
        """How many questions are queued; background jobs don't count."""
        return sum(not job.background for job in self._queue)

    @property
    def seconds_stuck(self) -> float:
        """How long the model has gone on with a job that was stopped."""
        stopped = self._running.finished if self._running else None
        return 0.0 if stopped is None else self._clock.steady() - stopped

    def check_room(self, queue_size: int) -> None:
        if self.waiting >= queue_size:
            raise BusyError(f'{self.waiting} requests are waiting. Ask later, or raise queue_size.')

    def submit(self, job: Job[Result]) -> None:
        """Queue a job. A question preempts a background job that is running."""
        self._queue.append(job)
        running = self._running
        if running and running.background and not (job.background or self._is_questions_turn):
            self.stop(running, CanceledError('A question interrupted this background work.'))
            self._is_questions_turn = True  # Even if that job is queued again, and overdue.

    def start_next(self) -> Job[Result] | None:
        """The job to run now, or None if the worker is busy or no job is ready."""
        if self._running or not self._queue:
            return None
        overdue = [job for job in self._queue if job.is_overdue()]
        questions = [job for job in self._queue if not job.background]
        ready = next((job for job in questions if job.is_ready()), None)
        if not questions:
            job = self._queue[0]
        elif overdue and not (ready and self._is_questions_turn):
            job = overdue[0]
        elif ready:
            job = ready
        else:
            return None
        self._running = job
        self._is_questions_turn = job in overdue
        self._queue.remove(job)
        return job

    def complete(self, result: Result | VlmError) -> None:
        """End the running job. If it was stopped meanwhile, its result is dropped."""
        job, self._running = self._running, None
        if job:
            self._finish(job, result)

    def stop(self, job: Job[Result], reason: VlmError) -> None:
        if job in self._queue:
            self._queue.remove(job)
        job.cancel.set()
        self._finish(job, reason)

    def stop_all(self, reason: VlmError) -> None:
        for job in self._jobs():
            self.stop(job, reason)

    def expire(self) -> None:
        """Stop the jobs that are past their deadline."""
        for job in self._jobs():
            if job.finished is None and self._clock.steady() - job.created >= job.timeout:
                where = 'the model was still working' if job is self._running else 'it was queued'
                reason = f'There was no answer within {job.timeout:g} s: {where}.'
                self.stop(job, DeadlineError(f'{reason} Raise timeout, or ask for less.'))

    def _jobs(self) -> list[Job[Result]]:
        return [self._running, *self._queue] if self._running else list(self._queue)

    def _finish(self, job: Job[Result], result: Result | VlmError) -> None:
        if job.finished is None:
            job.finished = self._clock.steady()
            job.publish(result)
