"""Each camera's recent frames, and the rule that a stale one is never used."""

from typing import Any

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.settings import Settings
from axvlm_ros.errors import NoFrameError, StaleFrameError
from axvlm_ros.frames.history import Frame, History


class Transport:
    """How a camera's frames reach the runtime, for its errors and its health.

    The node's `Subscriber` is one, and keeps these facts up to date from DDS.
    """

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.reliable = True
        self.lost = 0
        self.advice = 'Check the camera driver.'
        """What to do when frames don't arrive."""

    def alternatives(self) -> str:
        """A sentence that lists other topics to try, or ''."""
        return ''


class Camera:
    def __init__(self, name: str, settings: Settings, clock: Clock) -> None:
        self.name = name
        self.settings = settings
        self.transport = Transport(settings.camera[name].topic)
        self.history = History(int(settings.history_mb * 1e6))
        self.received = 0
        self._clock = clock

    def add(self, message: Any) -> None:
        """Keep an Image or CompressedImage, undecoded."""
        frame, newest = Frame(message, self._clock.now), self.history.newest
        if newest and frame.arrived - newest.arrived > self.settings.max_frame_age:
            self.history.clear()  # What came before a drop-out is not recent.
        self.history.add(frame)
        self.received += 1

    def fresh_frame(self) -> Frame:
        """The newest frame. Raise if there is none, or if it is older than `max_frame_age`."""
        newest, limit = self.history.newest, self.settings.max_frame_age
        if newest is None:
            raise NoFrameError(f'{self} has sent no frame. {self.transport.advice}')
        if (age := self._clock.now - newest.arrived) > limit:
            raise StaleFrameError(
                f'{self} last sent a frame {age:.1f} s ago; '
                f'max_frame_age is {limit} s. {self.transport.advice}'
            )
        return newest

    def pick(self, query: Query) -> list[Frame]:
        """The frames that the query's `stamp` and `frame_count` ask for, oldest first."""
        self.fresh_frame()
        count = max(query.frame_count, 1)
        picked = self.history.recent(count, query.stamp)
        if len(picked) < count:
            raise NoFrameError(
                f'{self} has {len(picked)} of the {count} frames asked for. '
                'Ask for fewer, wait for more, or raise history_mb.'
            )
        return picked

    def scene(self, query: Query, picked: list[Frame] | None = None) -> Scene:
        """The scene that a query is about: of frames `picked` earlier, or else picked now."""
        picked = picked or self.pick(query)
        return Scene(
            [frame.message for frame in picked],
            self.name,
            self.settings.camera[self.name].rotate,
            query.roi,
            max(self._clock.now - picked[-1].arrived, 0.0),
        )

    def __str__(self) -> str:
        return f"Camera '{self.name}' ({self.transport.topic})"
