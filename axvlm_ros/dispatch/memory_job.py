"""One turn of recording: keep the file within its limit, and save each camera's sample."""

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from axvlm_ros.dispatch.memory_recorder import Recorder
from axvlm_ros.dispatch.memory_sampler import Sampler
from axvlm_ros.dispatch.scheduler import Job
from axvlm_ros.engine import Vlm
from axvlm_ros.errors import VlmError, parameter_spelling
from axvlm_ros.recall.file import StoreError

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime


class Recorded(NamedTuple):
    frames: int
    """How many the file holds."""
    fits: bool
    """Whether it is within `recall.max_mb`. After that was lowered, it takes several turns."""
    problems: dict[str, str]
    """By camera, why its sample was not saved; '' if it was."""


class RecordJob(Job[Recorded]):
    def __init__(
        self,
        runtime: 'Runtime',
        recorder: Recorder,
        samplers: Iterable[Sampler],
        on_done: Callable[[Recorded | VlmError], None],
    ) -> None:
        super().__init__(runtime.clock.steady(), math.inf, background=True)
        self._runtime = runtime
        self._recorder = recorder
        self._samplers = samplers
        self._on_done = on_done

    def is_overdue(self) -> bool:
        """Always, so that it takes turns with the requests."""
        return True

    def prepare(self) -> None:
        clock = self._runtime.clock
        self._settings = self._runtime.settings
        self._now = None if clock.is_missing else clock.now
        samples = (sample for sampler in self._samplers if (sample := sampler.take()))
        self._samples = sorted(samples, key=lambda sample: sample.seen)

    @parameter_spelling()
    def run(self, vlm: Vlm) -> Recorded:
        finder, max_bytes = vlm.require_finder(), self._settings.recall_max_mb * 1e6
        with self._recorder.opened(self._settings.recall_path, finder, self.cancel) as store:
            if self._now is not None:
                store.rewind(self._now)
            fits, problems = store.shrink(max_bytes), {}
            for sample in self._samples if fits else ():
                try:
                    if self._recorder.record(store, sample, finder, max_bytes, self.cancel):
                        problems[sample.scene.camera] = ''
                except VlmError as error:
                    if isinstance(error, StoreError) and not error.transient:
                        raise
                    problems[sample.scene.camera] = str(error)
            return Recorded(len(store.index), fits, problems)

    def publish(self, result: Recorded | VlmError) -> None:
        self._on_done(result)
