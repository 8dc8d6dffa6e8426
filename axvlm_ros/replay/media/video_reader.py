"""A video file's frames by their numbers, from OpenCV.

OpenCV seeks by the mean frame rate, and its times of undecoded packets ignore edit lists. So a
frame is known by the timestamp that it had when the file was first decoded from its start.
"""

import re
from array import array
from pathlib import Path

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Rgb, as_rgb

_MAX_DECODERS = 4
_MAX_RETRIES = 10_000


class _Decoder:
    """It holds frame `number`."""

    def __init__(self, path: Path, reader: 'VideoReader') -> None:
        import cv2

        self.reader = reader
        self._cv2 = cv2
        self._capture = cv2.VideoCapture(str(path.resolve()), cv2.CAP_FFMPEG)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)  # Its default differs by release.
        self.rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.count = self._capture.get(cv2.CAP_PROP_FRAME_COUNT)
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        self.size = [max(1, int(self._capture.get(side))) for side in sides]
        self.number = -1

    def step(self) -> int | None:
        """The next frame's timestamp in nanoseconds; None at the end, or at damage."""
        self.number += 1
        if not self._capture.grab():
            return None
        return max(0, round(min(self._capture.get(self._cv2.CAP_PROP_POS_MSEC), 1e12) * 1e6))

    def seek(self, time_ns: int) -> None:
        self._capture.set(self._cv2.CAP_PROP_POS_MSEC, time_ns / 1e6)

    def pixels(self) -> Rgb | None:
        is_decoded, bgr = self._capture.retrieve()
        return as_rgb(bgr[..., ::-1]) if is_decoded else None

    def close(self) -> None:
        self._capture.release()


_decoders: list[_Decoder] = []
"""Of all videos, the least recently used first. Each holds many frames, so few stay open."""


class VideoReader:
    """A decoder only moves forward, and each place that is read has one, so a pass is linear."""

    def __init__(self, path: Path) -> None:
        if re.search('[\ud800-\udfff]', str(path.resolve())):  # OpenCV would crash.
            raise BadFrameError(f"The path of the video '{path}' is not UTF-8. Rename it.")
        self._path = path
        first = self._open()
        self.rate = first.rate if first.rate > 0 else 30.0
        self.stated_count = first.count
        """What the file says; it may be an estimate, or nonsense."""
        self.stamps = array('q')
        """Of the frames that have been reached so far."""
        self.stopped_at_damage = False
        self.size = first.size

    def close(self) -> None:
        for decoder in [each for each in _decoders if each.reader is self]:
            self._drop(decoder)

    def extend(self) -> bool:
        """Add the next frame to `stamps`; False if there is none."""
        if not (decoder := self._reach(len(self.stamps) - 1)):
            self.stopped_at_damage = True
            return False
        if (stamp := decoder.step()) is not None:
            self.stamps.append(stamp)
            return True
        retries = range(int(min(max(self.stated_count - len(self.stamps), 1), _MAX_RETRIES)))
        self.stopped_at_damage = any(decoder.step() is not None for _ in retries)
        self._drop(decoder)
        return False

    def pixels(self, number: int) -> Rgb:
        """Upright by the file's rotation tag."""
        decoder = self._reach(number)
        if decoder is None or (picture := decoder.pixels()) is None:
            raise BadFrameError('the file is damaged there, or has changed')
        return picture

    def _reach(self, number: int) -> _Decoder | None:
        behind = [each for each in _decoders if each.reader is self and each.number <= number]
        nearest = max(behind, key=lambda decoder: decoder.number, default=None)
        # A decoder that has sought may lose frames that one from the start does not.
        reached = self._advance(nearest or self._seek(number), number)
        return reached or self._advance(self._open(), number)

    def _advance(self, decoder: _Decoder, number: int) -> _Decoder | None:
        while decoder.number < number:
            if decoder.step() != self.stamps[decoder.number]:
                self._drop(decoder)
                return None
        _decoders.remove(decoder)
        _decoders.append(decoder)
        return decoder

    def _seek(self, number: int) -> _Decoder:
        """A new decoder at that frame or before it. Where a seek lands is checked."""
        decoder, margin = self._open(), 1
        while margin < number:
            decoder.seek(self.stamps[number - margin])
            stamp = decoder.step()
            if stamp and self.stamps.count(stamp) == 1 and self.stamps.index(stamp) <= number:
                decoder.number = self.stamps.index(stamp)
                return decoder
            margin *= 4
        self._drop(decoder)
        return self._open()

    def _open(self) -> _Decoder:
        if len(_decoders) == _MAX_DECODERS:
            self._drop(_decoders[0])
        _decoders.append(_Decoder(self._path, self))
        return _decoders[-1]

    def _drop(self, decoder: _Decoder) -> None:
        _decoders.remove(decoder)
        decoder.close()
