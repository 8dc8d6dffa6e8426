"""`axvlm test`: specs -> their plans -> outcomes."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TypeVar

from axvlm_ros.dispatch import Settings
from axvlm_ros.replay.bindings import CameraBinding
from axvlm_ros.replay.executors import Executor, LocalExecutor, run_tasks
from axvlm_ros.replay.outcomes import Suite
from axvlm_ros.replay.planning import Plan, PlannedFrame, plan_spec
from axvlm_ros.replay.reports.thumbnails import thumbnail
from axvlm_ros.replay.search.checks import FindExecutor, FindTask, find_offline, run_finds
from axvlm_ros.replay.source import Source
from axvlm_ros.replay.sources import file_name, open_source
from axvlm_ros.replay.spec import Spec

_Task = TypeVar('_Task', PlannedFrame, FindTask)


class CheckRun:
    """Creating one opens each source and finds each frame, so mistakes come before the model."""

    def __init__(self, specs: Sequence[Spec], settings: Settings, cleanup: ExitStack) -> None:
        self._settings = settings
        self._local = LocalExecutor(cleanup)
        open_once = source_opener(cleanup, sensors=any(spec.has_positions for spec in specs))
        self.suites: list[Suite] = []
        plans: list[Plan] = []
        for spec in specs:
            suite, own = plan_spec(spec, settings, open_once)
            self.suites.append(suite)
            plans += own
        self._frames = [frame for plan in plans for frame in in_frame_order(plan.frames.values())]
        self._finds = [task for plan in plans for task in in_frame_order(plan.finds.values())]
        self.watch_runs = [run for plan in plans for run in plan.watch_runs.values()]

    def __len__(self) -> int:
        """How many frames it asks about, searches, or plays to watches."""
        return len(self._frames) + len(self._finds) + sum(map(len, self.watch_runs))

    @property
    def bindings(self) -> set[CameraBinding]:
        """The cameras that questions are asked about."""
        return {planned.binding for planned in self._frames}

    def run(
        self,
        executor: Executor | None = None,
        *,
        find_executor: FindExecutor = find_offline,
        thumbnails: bool = False,
        on_frame: Callable[[], object] = lambda: None,
    ) -> list[Suite]:
        """Questions go to `executor`, if there is one. Watches always run in this process."""
        try:
            if self._finds:
                run_finds(self._finds, self._settings, find_executor, thumbnails, on_frame)
            tasks = (planned.task() for planned in self._frames)
            with closing(run_tasks(tasks, self._settings, executor or self._local)) as answered:
                for planned, answers in zip(self._frames, answered, strict=True):
                    boxes = [planned.roi] if planned.roi.width else []
                    picture = thumbnail(planned.task(), boxes) if thumbnails else b''
                    name = file_name(planned.source, planned.number)
                    for waiting, answer in zip(planned.waiting.values(), answers, strict=True):
                        for outcome, seconds in waiting:
                            outcome.add(seconds, answer, picture, name)
                    on_frame()
            for run in self.watch_runs:
                run.run(self._local.model(self._settings), thumbnails=thumbnails, on_frame=on_frame)
        finally:
            for outcome in (outcome for suite in self.suites for outcome in suite.outcomes):
                outcome.samples.sort(key=lambda sample: sample.seconds)
        return self.suites


def source_opener(cleanup: ExitStack, *, sensors: bool = False) -> Callable[[Path], Source]:
    """Opens each source once, under any of its names. `cleanup` closes them."""
    sources: dict[str, Source] = {}

    def open_once(path: Path) -> Source:
        if (key := os.path.realpath(path)) not in sources:
            sources[key] = cleanup.enter_context(open_source(path, sensors=sensors))
        return sources[key]

    return open_once


def in_frame_order(tasks: Iterable[_Task]) -> list[_Task]:
    """Whatever the order of the checks, so that video is decoded in one pass."""
    return sorted(tasks, key=lambda task: (task.binding.topic, task.number))
