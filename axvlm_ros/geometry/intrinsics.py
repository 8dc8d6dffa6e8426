"""sensor_msgs/CameraInfo: from a pixel to its ray in the camera's optical frame (REP 104)."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError

Doubles: TypeAlias = NDArray[np.float64]
Size: TypeAlias = tuple[int, int]
"""Width and height."""

_FISHEYE = ('equidistant', 'fisheye')
_COEFFICIENTS = {'plumb_bob': 14, 'rational_polynomial': 14, 'radtan': 14, '': 0, 'none': 0}
_COEFFICIENTS |= {'pinhole': 0} | dict.fromkeys(_FISHEYE, 4)
"""The most that OpenCV takes for each model."""
_MAX_ERROR = 0.5  # Pixels between a point and its ray's projection.


def same_shape(a: tuple[float, float], b: tuple[float, float]) -> bool:
    """Whether one image can be the other resized. 848x480 passes for 1280x720."""
    return abs(a[0] * b[1] - a[1] * b[0]) <= 0.01 * a[0] * b[1]


@dataclass(frozen=True, eq=False)
class Intrinsics:
    matrix: Doubles
    """K; for a rectified image, the left of P."""
    distortion: Doubles
    fisheye: bool
    rectification: Doubles
    """R for a rectified image, else the identity."""
    window: tuple[int, int, int, int]
    """The x, y, width and height of the calibrated pixels that the image shows."""
    binning: tuple[int, int]

    @classmethod
    def read(cls, info: Any, rectified: bool = False) -> 'Intrinsics':
        """From a CameraInfo of ROS 1 or 2, for the raw image or the rectified one."""
        k, d, r, p = (_numbers(info, name) for name in 'kdrp')
        model = info.distortion_model.strip().lower()
        if rectified and (p.any() or d.any()):  # Simulators may leave P out.
            name, matrix, d, model = 'P', p.reshape(3, 4)[:, :3], d[:0], ''
        else:
            name, matrix = 'K', k.reshape(3, 3)
        rotation = r.reshape(3, 3) if name == 'P' and r.any() else np.eye(3)
        _check_calibration(name, matrix, d, rotation)
        d = np.trim_zeros(d, 'b')
        if len(d) > _COEFFICIENTS.get(model, -1):
            raise BadFrameError(
                f'CameraInfo has the distortion model {model!r:.80} with {len(d)} coefficients. '
                'Use plumb_bob, rational_polynomial or equidistant, or a rectified image.'
            )
        distortion = np.pad(d, (0, _COEFFICIENTS[model] - len(d)))
        binning = max(int(info.binning_x), 1), max(int(info.binning_y), 1)
        return cls(matrix, distortion, model in _FISHEYE, rotation, _window(info), binning)

    def check_size(self, size: Size) -> None:
        """Refuse an image that the calibration does not describe at any scale."""
        width, height = self.window[2] / self.binning[0], self.window[3] / self.binning[1]
        if not same_shape((width, height), size):
            raise BadFrameError(
                f'CameraInfo is for {width:g}x{height:g} images, and this one is '
                f'{size[0]}x{size[1]}, another shape. Calibrate the camera in this mode.'
            )

    def rays(self, places: Doubles) -> Doubles:
        """[..., 2] fractions of the image's width and height -> [..., 3] points of depth 1.

        NaN where the distortion cannot be undone.
        """
        pixels = places.reshape(-1, 2) * self.window[2:] + self.window[:2] - 0.5
        points = np.linalg.solve(self.matrix[:2, :2], (pixels - self.matrix[:2, 2]).T).T
        if self.fisheye or self.distortion.any():
            points = self._undistort(np.ascontiguousarray(points))
        rays: Doubles = np.column_stack([points, np.ones(len(points))]) @ self.rectification
        return rays.reshape(*places.shape[:-1], 3)

    def _undistort(self, distorted: Doubles) -> Doubles:
        import cv2

        criteria = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 200, 1e-8)
        undistort: Any = getattr(cv2, 'undistortPointsIter', cv2.undistortPoints)  # OpenCV 4, 5.
        if self.fisheye:
            undistort = cv2.fisheye.undistortPoints
        eye = np.eye(3)
        points = undistort(distorted[None], eye, self.distortion, R=eye, P=eye, criteria=criteria)
        points = points.reshape(-1, 2)
        # OpenCV does not say when its iteration diverges, or ends beyond the polynomial's fold.
        error = np.hypot(*(self._distort(points) - distorted).T) * self.matrix[0, 0]
        found = (error < _MAX_ERROR) & (np.hypot(*points.T) < self._fold_radius())
        return np.where(found[:, None], points, np.nan)

    def _fold_radius(self) -> float:
        """How far from the axis a wider angle still means a pixel further out."""
        radii = np.tan(np.radians(np.arange(0, 90, 0.25)))
        growing = np.diff(self._distort(radii[:, None] * [1, 0])[:, 0]) > 0
        return float(radii[np.cumprod(growing).sum()])

    def _distort(self, points: Doubles) -> Doubles:
        import cv2

        project: Any = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        rays = np.column_stack([points, np.ones(len(points))])[None]
        projected: Doubles = project(rays, np.zeros(3), np.zeros(3), np.eye(3), self.distortion)[0]
        return projected.reshape(-1, 2)


def _numbers(info: Any, name: str) -> Doubles:
    """ROS 1 spells the matrices in capitals."""
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), np.float64)


def _check_calibration(name: str, matrix: Doubles, d: Doubles, rotation: Doubles) -> None:
    if not all(np.abs(values).max(initial=0) < 1e9 for values in (matrix, d, rotation)):
        fault = 'numbers that are not finite'
    elif min(matrix[0, 0], matrix[1, 1]) <= 1 or matrix[1, 0]:  # Some leave the identity there.
        fault = f'the focal lengths {matrix[0, 0]:g} and {matrix[1, 1]:g} in {name}'
    elif not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01):
        fault = 'an R that is no rotation'
    else:
        return
    raise BadFrameError(f'CameraInfo is uncalibrated: it has {fault}. Calibrate the camera.')


def _window(info: Any) -> tuple[int, int, int, int]:
    roi = info.roi
    x, y, width, height = map(int, (roi.x_offset, roi.y_offset, roi.width, roi.height))
    if not (width and height):
        x, y, width, height = 0, 0, int(info.width), int(info.height)
    if not (width and height):
        raise BadFrameError(
            f"CameraInfo is for {width}x{height} images. Set it to the calibration's size."
        )
    return x, y, width, height
