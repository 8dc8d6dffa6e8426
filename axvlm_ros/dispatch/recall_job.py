"""A recall on its way to its sightings. The methods are in the order in which they run."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from axvlm_ros.dispatch.finding import Findings, FindQuery
from axvlm_ros.dispatch.findings_job import FindingsJob, OnFindings
from axvlm_ros.dispatch.memory_recorder import Recorder
from axvlm_ros.dispatch.recall_summary import summarise
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.engine import Roi, Sighting, Vlm
from axvlm_ros.errors import BadRequestError, parameter_spelling
from axvlm_ros.recall.search import Match, search

if TYPE_CHECKING:
    from axvlm_ros.dispatch.runtime import Runtime

DEFAULT_COUNT = 3
MAX_COUNT = 10
"""Each sighting costs a pass of the finder."""


@dataclass(frozen=True)
class RecallQuery:
    """The request of `axvlm_interfaces/Recall`, without ROS."""

    thing: str = ''
    within: float = 0.0
    count: int = 0
    newest_first: bool = False
    timeout: float = 0.0

    def check(self) -> None:
        FindQuery([self.thing], timeout=self.timeout).check()
        if not self.within >= 0:
            raise BadRequestError(f'within is {self.within}; give seconds, or 0 for any time.')
        if not 0 <= self.count <= MAX_COUNT:
            raise BadRequestError(
                f'count is {self.count}; give 1 to {MAX_COUNT}, or 0 for {DEFAULT_COUNT}.'
            )


class RecallJob(FindingsJob):
    def __init__(
        self, runtime: 'Runtime', recorder: Recorder, query: RecallQuery, on_done: OnFindings
    ) -> None:
        super().__init__(runtime, query.timeout, on_done)
        self._recorder = recorder
        self._query = query

    def admit(self) -> None:
        self._query.check()
        if not self._settings.recall_path:
            raise BadRequestError(
                'Recall is off. Set recall.path to the file in which to keep what the cameras see.'
            )
        self._runtime.ready_model()
        self._runtime.memory.scheduler.check_room(self._settings.queue_size)

    def prepare(self) -> None:
        self._now = self._runtime.clock.now

    @parameter_spelling()
    def run(self, vlm: Vlm) -> Findings:
        query, now, finder = self._query, self._now, vlm.require_finder()
        with self._recorder.opened(self._settings.recall_path, finder, self.cancel) as store:
            matches = search(
                store,
                finder,
                query.thing,
                self._settings.finder_min_score,
                self.cancel,
                query.count or DEFAULT_COUNT,
                query.newest_first,
                between=(now - query.within, now) if query.within else None,
            )
        age = now - matches[0].snapshot.seen if matches and not matches[0].is_rewound else math.nan
        sightings = tuple(map(_as_sighting, matches))
        summary = summarise(query.thing, sightings, age, query.within, query.newest_first)
        return Findings(summary=summary, sightings=sightings)


def _as_sighting(match: Match) -> Sighting:
    snapshot = match.snapshot
    return replace(
        match.sighting,
        roi=_to_camera(match.sighting.roi, match),
        core=_to_camera(match.sighting.core, match),
        header=snapshot.header,
        seen=snapshot.seen,
        camera=snapshot.camera,
        viewpoint=snapshot.viewpoint,
        thumbnail=snapshot.jpeg,
    )


def _to_camera(box: Roi, match: Match) -> Roi:
    """A box in the JPEG, in the pixels that the camera published."""
    rotate = match.snapshot.rotate
    width, height = match.snapshot.size[:: -1 if rotate % 180 else 1]
    corners = np.cumsum([(box.x_offset, box.y_offset), (box.width, box.height)], axis=0)
    (left, top), (right, bottom) = np.rint(corners / match.jpeg_size * (width, height)).tolist()
    upright = Roi(*map(int, (left, top, right - left, bottom - top)))
    return Scene((), rotate=rotate).to_camera(upright, np.empty((height, width, 0), np.uint8))
