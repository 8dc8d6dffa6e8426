"""Each camera's frames, and the rule that a stale one is never looked at."""

from collections.abc import Callable
from typing import Any

from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.errors import NoFrameError, StaleFrameError
from axvlm_ros.frames.history import Frame, History


class Camera:
    def __init__(
        self, name: str, settings: Callable[[], Settings], now: Callable[[], float]
    ) -> None:
        self.name = name
        self.topic = settings().camera[name].topic
        self.advice = 'Check the camera driver.'
        """How to mend a silence; whoever subscribes knows better, and keeps it up to date."""
        self.history = History(int(settings().history_mb * 1e6))
        self._settings = settings
        self._now = now

    def receive(self, message: Any) -> None:
        frame = Frame(message, self._now())
        newest = self.history.newest
        if newest and frame.arrived - newest.arrived > self._settings().max_frame_age:
            self.history.clear()  # What came before a drop-out is not recent.
        self.history.add(frame)

    def fresh(self) -> Frame:
        """The newest frame, or the error that says why it will not do."""
        now, newest, limit = self._now(), self.history.newest, self._settings().max_frame_age
        if newest is None:
            raise NoFrameError(f'{self} has sent no frame. {self.advice}')
        if now - newest.arrived > limit:
            raise StaleFrameError(
                f'{self} last sent a frame {now - newest.arrived:.1f} s ago; '
                f'max_frame_age is {limit} s. {self.advice}'
            )
        return newest

    def pick(self, query: Query) -> list[Frame]:
        self.fresh()
        count = max(query.frame_count, 1)
        picked = self.history.recent(count, query.stamp)
        if len(picked) < count:
            raise NoFrameError(
                f'{self} has {len(picked)} of the {count} frames asked for. '
                'Ask for fewer, wait for more, or raise history_mb.'
            )
        return picked

    def scene(self, query: Query, picked: list[Frame] | None = None) -> Scene:
        picked = picked or self.pick(query)
        return Scene(
            [frame.message for frame in picked],
            self.name,
            self._settings().camera[self.name].rotate,
            query.roi,
            max(self._now() - picked[-1].arrived, 0.0),
        )

    def __str__(self) -> str:
        return f"Camera '{self.name}' ({self.topic})"
