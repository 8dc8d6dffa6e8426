"""The queue in front of the model: order, priorities, deadlines and cancellation."""

from abc import ABC, abstractmethod

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.engine import Answer, Cancel, Vlm
from axvlm_ros.errors import CanceledError, DeadlineError, VlmError


class Job(ABC):
    """One turn with the model: an `AskJob` or a `WatchJob`. Its times are steady time."""

    def __init__(self, created: float, timeout: float, background: bool) -> None:
        self.created = created
        self.timeout = timeout
        self.background = background
        self.finished: float | None = None
        self.cancel = Cancel()

    def is_overdue(self) -> bool:
        """Whether this background job has given way to questions for long enough."""
        return False

    @abstractmethod
    def prepare(self) -> None:
        """Pick the frames. Called when the job's turn comes, so that they are the newest."""

    @abstractmethod
    def run(self, vlm: Vlm) -> list[Answer]:
        """Ask the model. This alone runs on the worker, so it must not touch the runtime."""

    @abstractmethod
    def publish(self, result: list[Answer] | VlmError) -> None:
        """Deliver the result of `run`, or the error that ended the job. Called exactly once."""


class Scheduler:
    """Picks one job at a time: questions in order of arrival, then background jobs.

    An overdue background job takes turns with the questions, and is not preempted.

    A job that is stopped publishes its error at once, without waiting for the model to notice.
    The next job starts only when the worker has returned.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._queue: list[Job] = []
        self._running: Job | None = None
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

    def submit(self, job: Job) -> None:
        """Queue a job. A question preempts a background job that is running."""
        self._queue.append(job)
        running = self._running
        if running and running.background and not (job.background or self._is_questions_turn):
            self.stop(running, CanceledError('A question interrupted this background work.'))
            self._is_questions_turn = True  # Even if that job is queued again, and overdue.

    def start_next(self) -> Job | None:
        """The job to run now, or None if the worker is busy or nothing is queued."""
        if self._running or not self._queue:
            return None
        overdue = [job for job in self._queue if job.is_overdue()]
        questions = [job for job in self._queue if not job.background]
        if questions and overdue and not self._is_questions_turn:
            job = overdue[0]
        else:
            job = (questions or self._queue)[0]
        self._running = job
        self._is_questions_turn = job in overdue
        self._queue.remove(job)
        return job

    def complete(self, result: list[Answer] | VlmError) -> None:
        """End the running job. If it was stopped meanwhile, its result is dropped."""
        job, self._running = self._running, None
        if job:
            self._finish(job, result)

    def stop(self, job: Job, reason: VlmError) -> None:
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

    def _jobs(self) -> list[Job]:
        return [self._running, *self._queue] if self._running else list(self._queue)

    def _finish(self, job: Job, result: list[Answer] | VlmError) -> None:
        if job.finished is None:
            job.finished = self._clock.steady()
            job.publish(result)
