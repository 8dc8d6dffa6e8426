"""Every saved frame's vector, time and place, in memory: under 1 kB a frame."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.engine.arrays import Bools, Floats, Ints
from axvlm_ros.geometry.poses import Pose

_ENTRY = np.dtype(
    [
        ('id', 'i8'),
        ('recency', 'i8'),
        ('seen', 'f8'),
        ('rewound', '?'),
        ('norm', 'f4'),
        ('camera', 'u4'),
        ('pose_frame', 'u4'),
        ('position', 'f8', 3),
        ('orientation', 'f4', 4),
    ],
    align=True,
)
_GROWTH = 1024  # Rows.
_CHUNK = 256  # Rows that are made floats at a time, so that they stay in the CPU's cache.
_NOWHERE = Pose('', (math.nan,) * 3, (math.nan,) * 4)

# Beyond either, a viewpoint is another place.
_SAME_PLACE_METRES = 1.0
_SAME_PLACE_DEGREES = 45.0
_SAME_VIEW_COSINE = 0.97  # Two laps of a corridor match above it, and few other pairs there do.


def quantise(vector: Floats) -> bytes:
    """Its direction, as int8."""
    return bytes((vector * (127 / np.abs(vector).max())).round().astype(np.int8))


def has_moved(before: Pose, after: Pose) -> bool:
    """Whether two viewpoints are clearly different places."""
    return before.frame_id != after.frame_id or bool(
        _are_apart(
            np.subtract(before.position, after.position), before.orientation, after.orientation
        )
    )


def _are_apart(offsets: Any, orientations: Any, orientation: Any) -> Any:
    """False where a pose is NaN."""
    is_far = np.linalg.norm(offsets, axis=-1) > _SAME_PLACE_METRES
    half_turn_cosines = np.abs(np.dot(orientations, orientation))
    return is_far | (half_turn_cosines < math.cos(math.radians(_SAME_PLACE_DEGREES / 2)))


class Index:
    """Its rows are in no order, and a row's number holds only until the next `remove`."""

    def __init__(self) -> None:
        self._count = 0
        self._entries = np.zeros(0, _ENTRY)
        self._vectors = np.zeros((0, 0), np.int8)

    def __len__(self) -> int:
        return self._count

    @property
    def entries(self) -> NDArray[np.void]:
        return self._entries[: self._count]

    def add(
        self,
        frame: int,
        recency: int,
        seen: float,
        rewound: bool,
        camera: str,
        viewpoint: Pose | None,
        vector: bytes,
    ) -> None:
        values = np.frombuffer(vector, np.int8)
        row, pose = self._count, viewpoint or _NOWHERE
        if row and len(values) != self._vectors.shape[1]:
            raise ValueError(f'its vectors have {len(values)} and {self._vectors.shape[1]} values')
        if not row or row == len(self._entries):
            self._entries = np.concatenate([self.entries, np.zeros(_GROWTH + row // 8, _ENTRY)])
            # In place, as a copy would double the peak. No view of it is ever kept.
            self._vectors.resize((len(self._entries), len(values)), refcheck=False)
        self._vectors[row] = values
        norm = np.linalg.norm(values.astype(np.float32)) or 1
        place = _code(camera), _code(pose.frame_id), pose.position, pose.orientation
        self._entries[row] = (frame, recency, seen, rewound, norm, *place)
        self._count += 1

    def remove(self, frames: Sequence[int]) -> None:
        for row in np.flatnonzero(np.isin(self.entries['id'], frames))[::-1]:
            self._count -= 1
            self._entries[row] = self._entries[self._count]
            self._vectors[row] = self._vectors[self._count]

    def row_of(self, frame: int) -> int | None:
        rows = np.flatnonzero(self.entries['id'] == frame)
        return int(rows[0]) if len(rows) else None

    def cosines(self, vector: Floats, rows: Ints) -> Floats:
        """Of those rows with a vector of unit length."""
        products = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _CHUNK):
            chunk = self._vectors.take(rows[start : start + _CHUNK], 0).astype(np.float32)
            # Not `@`, whose BLAS threads would spin on the cores that the models need.
            products[start : start + _CHUNK] = np.einsum('ij,j->i', chunk, vector)
        cosines: Floats = products / self._entries['norm'][rows]
        return cosines

    def are_alike(self, row: int, rows: Ints) -> Bools:
        """Which `rows` show what `row` shows, to the same camera, and from no other place."""
        one, others = self._entries[row], self._entries.take(rows)
        offsets = others['position'] - one['position']
        frames = others['pose_frame']
        alike: Bools = (
            (others['camera'] == one['camera'])
            & ((frames == one['pose_frame']) | (frames == 0) | (one['pose_frame'] == 0))
            & ~_are_apart(offsets, others['orientation'], one['orientation'])
        )
        vector = self._vectors[row].astype(np.float32) / one['norm']
        alike[alike] = self.cosines(vector, rows[alike]) >= _SAME_VIEW_COSINE
        return alike


def _code(name: str) -> int:
    """0 for ''."""
    return zlib.crc32(str.encode(name))
