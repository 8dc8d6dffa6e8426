"""One picture, and a folder of them, as sources."""

import io
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadRequestError, NoFrameError
from axvlm_ros.frames import as_rgb
from axvlm_ros.frames.pictures import open_image
from axvlm_ros.replay.bags.frame import BagFrame
from axvlm_ros.replay.bags.storage import IMAGE
from axvlm_ros.replay.media.base import NO_TOPIC, Media, stamped_message

logger = logging.getLogger(__name__)

SUFFIXES = ('.jpg', '.jpeg', '.png', '.bmp', '.webp', '.tif', '.tiff', '.ppm', '.pgm')
_PASSED_OVER = re.compile(
    r'\.(hei[cf]|hif|avif|jxl|jp2|jfif|jpe|gif|svg|exr|pbm|pnm|tga|dng|raw|cr[23]|nef|arw|raf|orf'
    r'|rw2|mp4|m4v|mov|mkv|webm|avi)',
    re.IGNORECASE,
)
_MAX_NAMED = 10
_MAX_BYTES = 500_000_000
_SECOND = 10**9


class Picture(Media):
    """It is decoded at once, so a bad one is told before a model loads, but it is not kept."""

    end_ns = 1

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._piped = None if path.is_file() else _read(path, 0)  # It cannot be read again.
        self.frame(NO_TOPIC, 0).message()

    def times(self, topic: str) -> NDArray[np.int64]:
        return np.zeros(1, np.int64)

    def frame(self, topic: str, number: int) -> BagFrame:
        return self._piped or _read(self.path, 0)

    def _showing(self, time_ns: int, max_frame_age: float) -> int:
        if time_ns:
            raise BadRequestError(
                f"'{self.path}' is one picture, so it has no times. Leave the time out."
            )
        return 0


class Folder(Media):
    """A picture a second, in the order of their names."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.files, others = list_folder(path)
        names = ', '.join(file.name for file in others[:_MAX_NAMED])
        more = f' and {len(others) - _MAX_NAMED:,} more' * (len(others) > _MAX_NAMED)
        passed_over = (
            f"Passed over in '{path}': {names}{more}. Convert such pictures to JPEG or PNG, and "
            'give a video by its own path.'
        )
        if not self.files:
            remedy = passed_over if others else 'Check the path; folders in it are not searched.'
            raise BadRequestError(f"'{path}' holds neither a bag nor pictures. {remedy}")
        if others:
            self.warnings.append(passed_over)
            logger.warning('%s', passed_over)
        self._times = np.arange(len(self.files), dtype=np.int64) * _SECOND

    @property
    def end_ns(self) -> int:
        return len(self.files) * _SECOND

    def times(self, topic: str) -> NDArray[np.int64]:
        return self._times

    def frame(self, topic: str, number: int) -> BagFrame:
        return _read(self.files[number], int(number))

    def _showing(self, time_ns: int, max_frame_age: float) -> int:
        if time_ns >= self.end_ns:
            raise NoFrameError(
                f'A folder counts as a picture a second, so this one ends at {self.duration:.0f} '
                f's, with {self.files[-1].name}. Choose an earlier time.'
            )
        return time_ns // _SECOND


@dataclass(frozen=True)
class _FileFrame(BagFrame):
    """It holds the file's bytes, which travel to a worker far faster than its pixels."""

    path: str = ''

    def message(self) -> Any:
        with open_image(io.BytesIO(self.cdr), f"'{self.path}'") as image:
            image.load()  # Here, so that an error names the file.
            return stamped_message(as_rgb(image), self.time_ns)


def _read(file: Path, number: int) -> BagFrame:
    fields = (NO_TOPIC, IMAGE, number * _SECOND, float(number))
    try:
        if file.stat().st_size <= _MAX_BYTES:
            with file.open('rb') as stream:
                data = stream.read(file.stat().st_size or _MAX_BYTES)
            return _FileFrame(*fields, data, path=str(file))
        why = f'it is no bag or video, and a picture has at most {_MAX_BYTES // 10**6} MB'
    except OSError as error:
        why = str(error.strerror)
    return BagFrame(*fields, b'', problem=f"'{file}' cannot be read: {why}.")


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its pictures, and the pictures and videos that are passed over, in the order of names."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith('.'))  # noqa: PTH208
    except OSError as error:
        raise BadRequestError(f"'{folder}' cannot be read: {error.strerror}.") from error
    files = [folder / name for name in sorted(names, key=_natural_key)]
    return (
        [file for file in files if file.suffix.lower() in SUFFIXES and not file.is_fifo()],
        [file for file in files if _PASSED_OVER.fullmatch(file.suffix)],
    )


def _natural_key(name: str) -> str:
    """A sort key that puts frame2 before frame10."""
    return re.sub(r'\d+', lambda digits: digits[0].zfill(24), name)
