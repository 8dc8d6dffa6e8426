"""One picture, and a folder of them, as sources."""

import io
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from axvlm_ros.errors import BadFrameError, BadRequestError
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
    """It is decoded at once, so a bad one is told before a model loads."""

    def __init__(self, path: Path) -> None:
        super().__init__(path, np.zeros(1, np.int64), end_ns=1)
        self._message = stamped_message(as_rgb(path), 0)

    def frame(self, topic: str, number: int) -> BagFrame:
        return BagFrame(NO_TOPIC, IMAGE, 0, 0.0, b'', decoded=self._message)

    def _ended_before(self, seconds: float) -> str:
        return f"'{self.path}' is one picture, so it has no time but 0."


class Folder(Media):
    """A picture a second, in the order of their names."""

    def __init__(self, path: Path) -> None:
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
        count = len(self.files)
        super().__init__(path, np.arange(count, dtype=np.int64) * _SECOND, count * _SECOND)
        if others:
            self.warnings.append(passed_over)
            logger.warning('%s', passed_over)

    def frame(self, topic: str, number: int) -> BagFrame:
        file, data, damage = self.files[number], b'', ''
        try:
            if not file.is_file() or file.stat().st_size > _MAX_BYTES:
                damage = f'it is no file of at most {_MAX_BYTES // 10**6} MB'
            else:
                data = file.read_bytes()
        except OSError as error:
            damage = str(error.strerror)
        time_ns = int(self._times[number])
        return _FileFrame(NO_TOPIC, IMAGE, time_ns, float(number), data, damage, path=str(file))

    def _ended_before(self, seconds: float) -> str:
        return (
            f'A folder counts as a picture a second, so this one ends at {self.duration:.0f} s, '
            f'with {self.files[-1].name}.'
        )


@dataclass(frozen=True)
class _FileFrame(BagFrame):
    """It holds the file's bytes, which travel to a worker far faster than its pixels."""

    path: str = ''

    def message(self) -> Any:
        if self.damage:
            raise BadFrameError(f"'{self.path}' cannot be read: {self.damage}.")
        with open_image(io.BytesIO(self.cdr), f"'{self.path}'") as image:
            image.load()  # Here, so that an error names the file.
            return stamped_message(as_rgb(image), self.time_ns)


def list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """Its pictures, and the pictures and videos that are passed over, in the order of names."""
    try:
        names = sorted(name for name in os.listdir(folder) if not name.startswith('.'))  # noqa: PTH208
    except OSError as error:
        raise BadRequestError(f"'{folder}' cannot be read: {error.strerror}.") from error
    files = [folder / name for name in sorted(names, key=_natural_key)]
    return (
        [file for file in files if file.suffix.lower() in SUFFIXES],
        [file for file in files if _PASSED_OVER.fullmatch(file.suffix)],
    )


def _natural_key(name: str) -> str:
    """A sort key that puts frame2 before frame10."""
    return re.sub(r'\d+', lambda digits: digits[0].zfill(24), name)
