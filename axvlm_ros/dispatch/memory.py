"""The runtime's memory of what its cameras saw: recording, recall requests and their health."""

import logging
import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.health import Health, Level
from axvlm_ros.dispatch.memory_job import Recorded, RecordJob
from axvlm_ros.dispatch.memory_recorder import Recorder
from axvlm_ros.dispatch.memory_sampler import Sampler
from axvlm_ros.dispatch.recall_job import RecallJob, RecallQuery
from axvlm_ros.dispatch.runner import JobRunner
from axvlm_ros.dispatch.scheduler import Scheduler
from axvlm_ros.dispatch.worker import Worker
from axvlm_ros.errors import CanceledError, VlmError

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

logger = logging.getLogger(__name__)

_CHECK_PERIOD = 1.0  # Seconds between looks at the file, while there is nothing to save.
_LATE_AFTER = 30.0  # Seconds. Recording waits for the search that is under way.


class Memory:
    """It has a queue and a worker of its own, so questions never wait for it.

    Recording and recall requests take turns on that worker.
    """

    def __init__(self, runtime: 'Runtime', worker: Worker) -> None:
        self._runtime = runtime
        self._worker = worker
        self.scheduler: Scheduler[Any] = Scheduler(runtime.clock)
        self._runner = JobRunner(self.scheduler, worker, runtime.ready_model)
        self._recorder = Recorder()
        self._job: RecordJob | None = None
        self._state: Recorded | VlmError | None = None
        self._problems: dict[str, str] = {}
        self.reset()

    def recall(self, query: RecallQuery, on_done: Callable[[Findings], None]) -> None:
        """Take a request. It gets exactly one reply."""
        self._runner.submit(RecallJob(self._runtime, self._recorder, query, on_done))

    def tick(self) -> None:
        self.scheduler.expire()
        if not self._runtime.settings.recall_path or self._why_not_ready():
            return
        for sampler in self._samplers:
            sampler.tick()
        has_samples = isinstance(self._state, Recorded) and any(s.sample for s in self._samplers)
        is_due = has_samples or self._runtime.clock.steady() >= self._next_check
        if is_due and not self._job:
            self._job = RecordJob(self._runtime, self._recorder, self._samplers, self._on_recorded)
            self._runner.submit(self._job)

    def stop(self) -> None:
        """Cancel the requests and the recording."""
        self.scheduler.stop_all(CanceledError('The node stopped before it had answered.'))
        self.reset()

    def close(self) -> None:
        """Stop, and close the file once the worker is done with it."""
        self.stop()
        self._state, self._problems = None, {}
        self._worker.run(self._recorder.close, lambda _: None)

    def reset(self) -> None:
        """Drop the frames that are not yet saved, as after a jump in time."""
        self._samplers = [Sampler(self._runtime, c) for c in self._runtime.cameras.values()]
        self._next_check = -math.inf

    def health(self) -> Health | None:
        settings, state = self._runtime.settings, self._state
        if not settings.recall_path:
            return None
        values: dict[str, object] = {'path': settings.recall_path}
        if reason := self._why_not_ready():
            return Health(Level.WARN, f'Not recording. {reason}', values)
        if state is None:
            return Health(Level.WARN, 'Loading the finder, and opening the file.', values)
        if isinstance(state, Recorded):
            values |= {'frames': state.frames, 'waiting': self.scheduler.waiting}
        if problem := self._problem():
            return Health(Level.ERROR, f'Not recording. {problem}', values)
        late = self._runtime.clock.steady() - self._job.created if self._job else 0.0
        if late > _LATE_AFTER:
            message = f'Recording is {late:.0f} s late. Check the load on the CPU and the disk.'
            return Health(Level.WARN, message, values)
        if isinstance(state, Recorded) and not state.fits:
            return Health(Level.WARN, 'Erasing the oldest frames, to fit recall.max_mb.', values)
        if problem := next((sampler.problem for sampler in self._samplers if sampler.problem), ''):
            return Health(Level.WARN, f'Recording without viewpoints. {problem}', values)
        return Health(Level.OK, 'Recording.', values)

    def _on_recorded(self, result: Recorded | VlmError) -> None:
        self._job = None
        if isinstance(result, CanceledError):
            return
        before, self._state = self._problem(), result
        is_shrinking = isinstance(result, Recorded) and not result.fits
        self._next_check = self._runtime.clock.steady() + (0 if is_shrinking else _CHECK_PERIOD)
        if isinstance(result, Recorded):
            self._problems |= result.problems
        if (problem := self._problem()) and problem != before:
            logger.error('Recall is not recording. %s', problem)

    def _problem(self) -> str:
        if isinstance(self._state, VlmError):
            return str(self._state)
        return next(filter(None, self._problems.values()), '')

    def _why_not_ready(self) -> str:
        try:
            self._runtime.ready_model()
        except VlmError as error:
            return str(error)
        return ''
