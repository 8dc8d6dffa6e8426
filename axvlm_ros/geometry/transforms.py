"""A tf2 buffer without ROS, for the node and for bags."""

import math
from collections import OrderedDict
from typing import Any

from axvlm_ros.errors import did_you_mean
from axvlm_ros.frames.raw import stamp_of
from axvlm_ros.geometry.poses import NO_ROTATION, ORIGIN, Pose, angle_between
from axvlm_ros.geometry.time_cache import TimeCache, TransformError

MAX_FRAMES = 2048
"""Of static frames, and of moving ones. A tracker may name a new frame for every object."""
MAX_SAMPLES = 4_000_000
"""Of all moving frames together, about 300 MB. Beyond it, the densest are thinned."""

_UNIT_TOLERANCE = 0.01  # Of a quaternion's squared length, as in tf2.
_BODY_TO_OPTICAL = (-0.5, 0.5, -0.5, 0.5)  # REP 103: from x forward and z up to z forward, y down.


def frame_name(frame_id: str) -> str:
    """Without the leading slash of ROS 1."""
    return frame_id.lstrip('/')


class TransformBuffer:
    """Each frame's pose in its parent, for `duration` seconds before its newest stamp."""

    def __init__(self, duration: float = 10.0) -> None:
        self._duration = duration
        self._static: dict[str, Pose] = {}
        self._moving: OrderedDict[str, TimeCache] = OrderedDict()  # The longest silent first.
        self._refusals: dict[str, str] = {}
        self._samples = 0

    def add(self, transform_stamped: Any, static: bool = False) -> None:
        """Keep a TransformStamped. An invalid one is left out, and `lookup` says so."""
        parent = frame_name(transform_stamped.header.frame_id)
        child = frame_name(transform_stamped.child_frame_id)
        t, q = transform_stamped.transform.translation, transform_stamped.transform.rotation
        position, (x, y, z, w) = (t.x, t.y, t.z), (q.x, q.y, q.z, q.w)
        length = math.hypot(x, y, z, w)
        if not parent or not child or parent == child:
            return self._refuse(child, f'its parent is {parent!r:.80}')
        if not math.isfinite(sum(position)):
            return self._refuse(child, 'its translation is not finite')
        if not abs(length * length - 1) < _UNIT_TOLERANCE:
            return self._refuse(child, f'its quaternion has the length {length:.3g}, not 1')
        self._refusals.pop(child, None)
        orientation = (x / length, y / length, z / length, w / length)
        if static:
            return self._add_static(child, Pose(parent, position, orientation))
        return self._add_moving(child, stamp_of(transform_stamped), parent, position + orientation)

    def lookup(self, target: str, source: str, stamp_ns: int) -> Pose:
        """Where `source` was in `target`. With the stamp 0, only static transforms count."""
        target, source = frame_name(target), frame_name(source)
        if not target or not source:
            raise TransformError("A frame's name is empty. Give it a name from TF.")
        of_source, source_error = self._ancestors(source, stamp_ns)
        of_target, target_error = self._ancestors(target, stamp_ns)
        for ancestor, pose in of_source.items():
            if ancestor in of_target:
                return of_target[ancestor].inverse(target).compose(pose)
        roots = list(of_source)[-1], list(of_target)[-1]
        reason = self._unknown(source) or self._unknown(target) or source_error or target_error
        reason = reason or (
            f'They are in separate trees, under {roots[0]!r:.80} and {roots[1]!r:.80}. '
            'Publish a transform that joins them.'
        )
        refusals = ''.join(self._refusals.get(root, '') for root in roots)
        raise TransformError(
            f'No transform from {source!r:.80} to {target!r:.80}. {reason}{refusals}'
        )

    def optical_frame_under(self, frame: str) -> str:
        """An optical frame fixed to `frame` that shows it to be a body frame, x forward; or ''."""
        if 'optical' in frame:
            return ''
        for name in self._static:
            pose = self._ancestors(name, 0)[0].get(frame) if 'optical' in name else None
            if pose and angle_between(pose.orientation, _BODY_TO_OPTICAL) < math.radians(5):
                return name
        return ''

    def forget(self) -> None:
        """Drop all but the static transforms."""
        self._moving.clear()
        self._samples = 0

    def _add_static(self, child: str, pose: Pose) -> None:
        # The first stay: they are the robot's own, and are not sent again.
        if child not in self._static and len(self._static) >= MAX_FRAMES:
            return self._refuse(child, f'there are {MAX_FRAMES} static frames already')
        self._samples -= len(self._moving.pop(child, ()))
        self._static[child] = pose
        return None

    def _add_moving(self, child: str, stamp: int, parent: str, values: tuple[float, ...]) -> None:
        if (cache := self._moving.get(child)) is None:
            self._static.pop(child, None)
            cache = self._moving[child] = TimeCache(child, self._duration)
            if len(self._moving) > MAX_FRAMES:
                self._samples -= len(self._moving.popitem(last=False)[1])
        self._moving.move_to_end(child)
        before = len(cache)
        cache.insert(stamp, parent, values)
        self._samples += len(cache) - before
        if self._samples > MAX_SAMPLES:
            max(self._moving.values(), key=len).thin()
            self._samples = sum(map(len, self._moving.values()))

    def _refuse(self, child: str, reason: str) -> None:
        if len(self._refusals) >= MAX_FRAMES:
            self._refusals.clear()
        self._refusals[child] = f' The last transform of {child!r:.80} was refused: {reason}.'

    def _ancestors(self, frame: str, stamp: int) -> tuple[dict[str, Pose], str]:
        """The frame's pose in itself and in each ancestor, and what stopped the walk early."""
        pose = Pose(frame, ORIGIN, NO_ROTATION)
        poses = {frame: pose}
        while (top := pose.frame_id) in self._static or top in self._moving:
            try:
                pose = (self._static.get(top) or self._moving[top].at(stamp)).compose(pose)
            except TransformError as error:
                return poses, str(error)
            if pose.frame_id in poses:
                # Two ways round may disagree, so nothing in or under a loop is trusted.
                return {frame: poses[frame]}, (
                    f'TF has a loop through {top!r:.80}. Stop the publisher that closes it.'
                )
            poses[pose.frame_id] = pose
        return poses, ''

    def _unknown(self, frame: str) -> str:
        """Says so, if no transform names this frame."""
        known = {*self._static, *self._moving, *(pose.frame_id for pose in self._static.values())}
        known.update(cache.parent for cache in self._moving.values())
        if frame in known:
            return ''
        if not known:
            return 'Nothing has come on /tf or /tf_static. Start their publishers.'
        return (
            f'TF has no frame {frame!r:.80}. Publish it, or name another.'
            f'{did_you_mean(frame[:80], (name[:80] for name in known))}'
        )
