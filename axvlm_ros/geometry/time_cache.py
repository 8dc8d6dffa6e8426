"""The poses of one moving frame in its parent, over time."""

from array import array
from bisect import bisect_left

import numpy as np

from axvlm_ros.errors import NoFrameError
from axvlm_ros.geometry.poses import Pose

MAX_GAP = 10.0
"""Seconds between two transforms beyond which nothing is interpolated: tf2's cache time."""

_WIDTH = 7  # A position and a quaternion.
_SLACK_NS = 10**9  # Old samples go a second's worth at a time, as each deletion moves the rest.


class TransformError(NoFrameError):
    """TF does not say where one frame was in another."""


class TimeCache:
    """Flat arrays in order of stamp: 72 bytes a sample, as a bag holds millions."""

    def __init__(self, child: str, duration: float) -> None:
        self._child = child
        self._duration_ns = duration * 1e9
        self._stamps = array('q')
        self._values = array('d')
        self._parents: list[str] = []

    def __len__(self) -> int:
        return len(self._stamps)

    @property
    def parent(self) -> str:
        """In the newest sample."""
        return self._parents[-1]

    def insert(self, stamp: int, parent: str, values: tuple[float, ...]) -> None:
        """`values` are a position and a unit quaternion. A repeated stamp replaces the earlier."""
        stamps = self._stamps
        if stamps and stamps[-1] - stamp > self._duration_ns:
            # Refusing it would let one stamp from the far future shut out all that follow.
            self._delete(0, len(stamps))
        if stamps and parent == self._parents[-1]:
            parent = self._parents[-1]  # One string for all samples.
        index = len(stamps) if not stamps or stamp > stamps[-1] else bisect_left(stamps, stamp)
        if index < len(stamps) and stamps[index] == stamp:
            self._delete(index, index + 1)
        stamps.insert(index, stamp)
        self._parents.insert(index, parent)
        self._values[index * _WIDTH : index * _WIDTH] = array('d', values)
        if len(stamps) > 2 and stamps[-1] - stamps[1] > self._duration_ns + _SLACK_NS:
            # One older sample stays, for a slow publisher to interpolate from.
            self._delete(0, bisect_left(stamps, stamps[-1] - int(self._duration_ns)) - 1)

    def thin(self) -> None:
        """Drop about half of the samples, where they are densest. The first and last stay."""
        stamps = np.array(self._stamps)
        typical = 2 * int(np.diff(stamps).clip(max=int(MAX_GAP * 1e9)).mean()) + 1
        kept = np.union1d(np.unique(stamps // typical, return_index=True)[1], [len(stamps) - 1])
        self._values = array('d', np.frombuffer(self._values).reshape(-1, _WIDTH)[kept].tobytes())
        self._stamps = array('q', stamps[kept].tobytes())
        self._parents = [self._parents[index] for index in kept]

    def at(self, stamp: int) -> Pose:
        """Interpolated between the samples on either side, and never extrapolated."""
        stamps, index = self._stamps, bisect_left(self._stamps, stamp)
        edge = f'{self._parents[min(index, len(stamps) - 1)]!r:.80} -> {self._child!r:.80}'
        if not stamp:
            raise TransformError(f'{edge} moves, and the stamp is 0. Have the driver set stamps.')
        if index == len(stamps):
            raise TransformError(
                f'The stamp is {(stamp - stamps[-1]) / 1e9:.3f} s after the newest {edge}. '
                'Check that its publisher runs, keeps up and uses the same clock.'
            )
        if stamps[index] == stamp:
            return self._pose(index)
        if not index:
            raise TransformError(
                f'The stamp is {(stamps[0] - stamp) / 1e9:.3f} s before the oldest {edge}. '
                'If that lasts, check that its publisher uses the same clock.'
            )
        before, after, gap = (
            self._pose(index - 1),
            self._pose(index),
            stamps[index] - stamps[index - 1],
        )
        if before.frame_id != after.frame_id:
            raise TransformError(
                f'At the stamp, {edge} takes over from the parent {before.frame_id!r:.80}. '
                'If that lasts, two nodes publish this frame: stop one.'
            )
        if gap > MAX_GAP * 1e9:
            raise TransformError(
                f'The stamp lies in a gap of {gap / 1e9:.1f} s in {edge}; the limit is '
                f'{MAX_GAP:g} s. Publish it more often, or on /tf_static.'
            )
        return before.towards(after, (stamp - stamps[index - 1]) / gap)

    def _pose(self, index: int) -> Pose:
        x, y, z, qx, qy, qz, qw = self._values[index * _WIDTH : (index + 1) * _WIDTH]
        return Pose(self._parents[index], (x, y, z), (qx, qy, qz, qw))

    def _delete(self, start: int, stop: int) -> None:
        del self._stamps[start:stop], self._parents[start:stop]
        del self._values[start * _WIDTH : stop * _WIDTH]
