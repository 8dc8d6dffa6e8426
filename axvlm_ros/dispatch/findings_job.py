"""What a find and a recall share: a client's request whose one reply is `Findings`."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from axvlm_ros.dispatch.finding import Findings
from axvlm_ros.dispatch.scheduler import Job
from axvlm_ros.errors import VlmError

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

OnFindings = Callable[[Findings], None]


class FindingsJob(Job[Findings]):
    def __init__(self, runtime: 'Runtime', timeout: float, on_done: OnFindings) -> None:
        self._runtime = runtime
        self._settings = runtime.settings
        self._on_done = on_done
        timeout = timeout or self._settings.timeout
        super().__init__(runtime.clock.steady(), timeout, background=False)

    def publish(self, result: Findings | VlmError) -> None:
        self._on_done(Findings.failed(result) if isinstance(result, VlmError) else result)
