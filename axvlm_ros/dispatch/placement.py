"""What the sensors knew when a frame was taken, and where that puts the things in it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.engine.answer import Roi
from axvlm_ros.engine.sighting import Sighting
from axvlm_ros.errors import BadFrameError
from axvlm_ros.geometry.depth import DepthImage
from axvlm_ros.geometry.intrinsics import Intrinsics, Size, same_shape
from axvlm_ros.geometry.poses import Point, Pose, Vector
from axvlm_ros.geometry.surface import Box, point_on_thing

# The upright picture's top, in the optical frame, by `rotate`. Its left is a quarter turn on.
_UP: dict[int, Vector] = {0: (0, -1, 0), 90: (-1, 0, 0), 180: (0, 1, 0), 270: (1, 0, 0)}


@dataclass(frozen=True)
class Placement:
    """A snapshot that pickles. `Placement()` knows nothing, as for a picture from a file."""

    seen: float = 0.0
    viewpoint: Pose | None = None
    missing: Mapping[str, str] = field(default_factory=dict)
    """The reason and the remedy, by 'info', 'depth', 'position' and 'viewpoint'."""
    intrinsics: Intrinsics | None = None
    depth: DepthImage | None = None
    camera_pose: Pose | None = None
    """The optical frame in the frame of positions, which is itself where TF cannot say."""
    rotate: int = 0

    def place(self, sightings: Sequence[Sighting], size: Size) -> tuple[list[Sighting], list[str]]:
        """The sightings with all that is known of where they are, and why the rest is unknown.

        Their boxes are in the camera's own pixels, of which there are `size`.
        """
        placed = [replace(each, seen=self.seen, viewpoint=self.viewpoint) for each in sightings]
        problems = list(self.missing.values())
        intrinsics = depth = None
        try:
            if self.intrinsics:
                self.intrinsics.check_size(size)
                intrinsics = self.intrinsics
            if intrinsics and self.depth and placed:
                depth = _registered(self.depth.metres(), size)
        except BadFrameError as error:
            problems.append(str(error))
        if intrinsics:
            placed = [self._place(each, size, intrinsics, depth, problems) for each in placed]
        return placed, list(dict.fromkeys(problems))

    def _place(
        self,
        sighting: Sighting,
        size: Size,
        intrinsics: Intrinsics,
        depth: NDArray[np.float32] | None,
        problems: list[str],
    ) -> Sighting:
        name = f'{sighting.label!r:.80}'
        if not (roi := _box(sighting.roi, size)):
            problems.append(f'The box of {name} is empty, or outside the frame.')
            return sighting
        if depth is not None:
            core = _box(sighting.core, size) or roi.scaled(0.5)
            try:
                point = point_on_thing(depth, intrinsics, roi, core, _UP[self.rotate])
            except BadFrameError as error:
                problems.append(f'No distance to {name}: {error}')
            else:
                pose = self.camera_pose
                position = Point(pose.frame_id, *pose.apply(point)) if pose else None
                bearing, distance = self._bearing(point), math.hypot(*point)
                return replace(sighting, bearing=bearing, distance=distance, position=position)
        bearing = self._bearing(intrinsics.rays(roi.centre).tolist())
        if math.isnan(bearing):
            problems.append(
                f"No bearing to {name}: CameraInfo's distortion cannot be undone there. "
                'Calibrate with the board near the edges too, or turn towards the thing.'
            )
        return replace(sighting, bearing=bearing)

    def _bearing(self, ray: Sequence[float]) -> float:
        up_x, up_y, _ = _UP[self.rotate]
        return math.atan2(ray[0] * up_y - ray[1] * up_x, ray[2])


def _box(roi: Roi, size: Size) -> Box | None:
    """The part of it that is in the frame."""
    width, height = size
    left, right = max(roi.x_offset, 0), min(roi.x_offset + roi.width, width)
    top, bottom = max(roi.y_offset, 0), min(roi.y_offset + roi.height, height)
    if left >= right or top >= bottom:
        return None
    return Box(left / width, top / height, right / width, bottom / height)


def _registered(depth: NDArray[np.float32], size: Size) -> NDArray[np.float32]:
    height, width = depth.shape
    if not same_shape((width, height), size):
        raise BadFrameError(
            f'The depth image is {width}x{height} and the frame {size[0]}x{size[1]}, another '
            "shape, so it is not registered. Use the driver's aligned depth, or depth_image_proc."
        )
    return depth
