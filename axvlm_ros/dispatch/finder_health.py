"""What is wrong with the finder, and with the CameraInfo, depth and transforms that it needs."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from axvlm_ros.dispatch.cameras import Camera
from axvlm_ros.dispatch.finding import Findings, FindQuery
from axvlm_ros.dispatch.frame_picker import FramePicker
from axvlm_ros.dispatch.health import Health, Level
from axvlm_ros.dispatch.placement import Placement
from axvlm_ros.errors import VlmError

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

WARN_FOR = 30.0
"""Seconds for which a find's problems are a warning. After that, they are only told."""


class _LastFind(NamedTuple):
    problems: str
    warns_until: float


class FinderHealth:
    """The part 'finder', once it is used, and 'depth NAME' for each camera with a depth_topic."""

    def __init__(self, runtime: 'Runtime') -> None:
        self._runtime = runtime
        self._last_finds: dict[str, _LastFind] = {}

    def note(
        self, camera: Camera, query: FindQuery, placement: Placement, findings: Findings
    ) -> None:
        """Keep a find's problems. They are a warning if the user has asked for what is missing."""
        is_wanted = (
            query.target_frame
            or camera.settings.depth_topic
            or (camera.settings.info_topic and 'info' in placement.missing)
        )
        until = self._runtime.clock.steady() + (WARN_FOR if is_wanted else 0.0)
        problems = self._explain(camera, findings.problems, placement)
        self._last_finds[camera.name] = _LastFind(problems, until)

    def report(self) -> dict[str, Health]:
        cameras = self._runtime.cameras.values()
        parts = {f'depth {c.name}': self._depth(c) for c in cameras if c.settings.depth_topic}
        finder = self._finder()
        return {'finder': finder, **parts} if finder else parts

    def _finder(self) -> Health | None:
        runtime = self._runtime
        if not (finder := runtime.model.is_loaded and runtime.model.get().finder):
            return None
        values = {'model': runtime.settings.finder_model}
        try:
            status = finder.status()
        except VlmError as error:
            return Health(Level.ERROR, str(error), values)
        if not (status or self._last_finds):
            return None
        finds = {name: find for name, find in self._last_finds.items() if find.problems}
        told = [f"The last find on '{name}': {find.problems}" for name, find in finds.items()]
        warns = any(runtime.clock.steady() < find.warns_until for find in finds.values())
        return Health(Level.WARN if warns else Level.OK, ' '.join([status, *told]).strip(), values)

    def _depth(self, camera: Camera) -> Health:
        values = {'topic': camera.settings.depth_topic}
        try:
            _, placement = FramePicker(self._runtime, camera).pick()
        except VlmError:
            return Health(Level.WARN, f'{camera} has no fresh frame to match depth to.', values)
        if problems := self._explain(camera, placement.missing.values(), placement):
            return Health(Level.WARN, problems, values)
        return Health(Level.OK, 'Receiving depth, CameraInfo and transforms.', values)

    def _explain(self, camera: Camera, problems: Iterable[str], placement: Placement) -> str:
        advice = self._runtime.feeds.advice(camera.name)
        causes = (advice[part] for part in placement.missing if part in advice)
        return ' '.join(dict.fromkeys([*causes, *problems]))
