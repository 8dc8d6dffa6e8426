"""Each camera's recent frames, and the rule that a stale one is never used."""

from typing import Any, NamedTuple

from axvlm_ros.dispatch.clock import Clock
from axvlm_ros.dispatch.query import Query
from axvlm_ros.dispatch.scene import Scene
from axvlm_ros.dispatch.settings import CameraSettings, Settings
from axvlm_ros.engine import Roi
from axvlm_ros.errors import NoFrameError, StaleFrameError
from axvlm_ros.frames.history import Frame, History
from axvlm_ros.frames.messages import check_total_size, is_repeat
from axvlm_ros.frames.overrides import overrule
from axvlm_ros.frames.raw import stamp_of
from axvlm_ros.frames.video import VideoStream, is_video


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


class Inspection(NamedTuple):
    """What came of decoding one of a camera's frames."""

    time: float
    """Robot time at which that frame was the newest."""
    problem: str = ''
    """Why it is blind or cannot be decoded."""


class Camera:
    def __init__(self, name: str, settings: Settings, clock: Clock) -> None:
        self.name = name
        self.transport = Transport(settings.camera[name].topic)
        max_bytes = int(settings.history_mb * 1e6)
        self.history = History(max_bytes, settings.frame_spacing)
        self.video = VideoStream(max_bytes, 'Send key frames more often, or raise history_mb.')
        self.is_video = False
        self.received = 0
        self.resets = 0
        """How often its frames were forgotten, as after a jump in time."""
        self.inspection: Inspection | None = None
        self._settings = settings
        self._clock = clock
        self._repeating_since: float | None = None

    @property
    def settings(self) -> CameraSettings:
        return self._settings.camera[self.name]

    @property
    def video_problem(self) -> str:
        """Why packets of video that arrive give no frames; else ''."""
        return self.video.problem if self.is_video else ''

    def change_settings(self, settings: Settings) -> None:
        self._settings = settings
        self.history.set_spacing(settings.frame_spacing)

    def add(self, message: Any, delay: float = 0.0) -> None:
        """Keep a camera's message, undecoded."""
        self.received += 1
        self.is_video, settings = is_video(message), self.settings
        if not self.is_video:
            message = overrule(message, settings.encoding, settings.bit_depth)
        elif not (message := self.video.add(message)):
            return
        frame = Frame(message, self._clock.now, delay if settings.detect_late else 0.0)
        newest = self.history.newest
        if not (newest and is_repeat(message, newest.message)):
            self._repeating_since = None
        elif self._repeating_since is None:
            self._repeating_since = newest.time
        if newest and frame.time - newest.time > self._settings.max_frame_age:
            self.history.clear()  # What came before a drop-out is not recent.
        self.history.add(frame)

    def forget(self) -> None:
        self.resets += 1
        self.history.clear()
        self.inspection = self._repeating_since = None

    def fresh_frame(self) -> Frame:
        """The newest frame. Raise if there is none, or if it is older than `max_frame_age`."""
        newest, limit = self.history.newest, self._settings.max_frame_age
        advice = f'{self.video_problem} {self.transport.advice}'.strip()
        if newest is None:
            raise NoFrameError(f'{self} has sent no frame. {advice}')
        if (silence := self._clock.now - newest.arrived) > limit:
            raise StaleFrameError(
                f'{self} last sent a frame {silence:.1f} s ago; '
                f'max_frame_age is {limit} s. {advice}'
            )
        if (age := self._clock.now - newest.time) > limit:
            raise StaleFrameError(
                f'{self} is late: its newest frame took {newest.delay:.1f} s to arrive, and is '
                f'{age:.1f} s old; max_frame_age is {limit} s. Send smaller or fewer frames, '
                'and check the load on the CPU and the network. If its stamps are wrong, set '
                f'camera.{self.name}.detect_late to false.'
            )
        if self.settings.detect_frozen and (problem := self.frozen_problem()):
            raise StaleFrameError(problem)
        return newest

    def frozen_problem(self) -> str:
        """Says so, if the driver has repeated one message for longer than `max_frame_age`."""
        since, limit = self._repeating_since, self._settings.max_frame_age
        if since is None or self._clock.now - since <= limit:
            return ''
        return (
            f'{self} is frozen: it has sent the same stamp and bytes for '
            f'{self._clock.now - since:.1f} s; max_frame_age is {limit} s. Restart its driver.'
        )

    def pick(self, query: Query) -> list[Frame]:
        """The frames that the query's `stamp` and `frame_count` ask for, oldest first."""
        self.fresh_frame()
        count, spacing = max(query.frame_count, 1), self._settings.frame_spacing
        picked = self.history.recent(count, query.stamp)
        if query.stamp:
            self._check_stamp_gap(abs(stamp_of(picked[-1].message) - query.stamp) / 1e9)
        # Before the count: no wait or setting would make too many pixels pass.
        check_total_size(_messages(picked + picked[-1:] * (count - len(picked))))
        if len(picked) < count:
            apart = f', {spacing} s apart' if spacing else ''
            raise NoFrameError(
                f'{self} has {len(picked)} of the {count} frames asked for{apart}. Ask for fewer, '
                f'or wait for more. {self._retention()}'
            )
        return picked

    def scene(self, picked: list[Frame], roi: Roi | None = None) -> Scene:
        age = max(self._clock.now - picked[-1].time, 0.0)
        rotate, detect_blind = self.settings.rotate, self.settings.detect_blind
        return Scene(_messages(picked), self.name, rotate, roi or Roi(), age, detect_blind)

    def _check_stamp_gap(self, gap: float) -> None:
        if 0 < (limit := self._settings.max_stamp_gap) < gap:
            raise NoFrameError(
                f'{self} has kept no frame near that stamp: the nearest is {gap:.3f} s away, and '
                f"max_stamp_gap is {limit} s. Give a stamp from this camera's headers, or ask "
                f'sooner. {self._retention()}'
            )

    def _retention(self) -> str:
        size = len(self.fresh_frame().message.data) / 1e6
        return (
            f'A frame takes {size:.3g} MB, and history_mb is {self._settings.history_mb:g}; '
            'a gap longer than max_frame_age drops the frames before it.'
        )

    def __str__(self) -> str:
        return f"Camera '{self.name}' ({self.transport.topic})"


def _messages(picked: list[Frame]) -> list[Any]:
    return [frame.message for frame in picked]
