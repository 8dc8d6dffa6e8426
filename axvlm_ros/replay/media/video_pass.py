"""One run of FFmpeg's decoder over a video file, forward from a key frame."""

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.video_decoder import MAX_PICTURE_BYTES, MAX_VIDEO_PIXELS
from axvlm_ros.replay.media.video_index import SIZE_LIMIT, VideoIndex, demux, open_container
from axvlm_ros.replay.media.video_pool import make_room, picture_bytes

_CHECKS = {
    'h264': {},  # It marks what it conceals, and with `explode` it refuses sound open GOPs.
    'libdav1d': {'strict': '1'},  # Then it checks that a tile's bits end where they should.
}
_INTRA = av.video.frame.PictureType.I
_MAX_NOT_CODED = 19
"""Bytes in an MPEG-4 packet that only says that the picture stays."""


class Pass:
    """Pictures are known by their packets' numbers. With B-frames, they come out of order."""

    def __init__(self, index: VideoIndex, start: int) -> None:
        self.index = index
        self.picture_bytes = index.picture_bytes
        make_room(self.picture_bytes, self)
        self._open()
        self.seek(start)

    def close(self) -> None:
        self._container.close()

    def seek(self, start: int) -> None:
        self.start = self.next = start
        self.fault: float = math.inf
        """The first damaged packet. Any later picture may build on it."""
        self.is_finished = False
        self._pending: set[int] = set()
        self._unreached: set[int] = set()
        """Their pictures build on packets before `start`."""
        self._ready: dict[int, Any] = {}
        self._last: Any = None
        self._packets = self._demux_from(start)

    def can_tell(self, number: int) -> bool:
        """Whether `picture` can, without going back."""
        known = (self._pending, self._unreached, self._ready)
        is_ahead = number >= self.next and not self.is_finished
        return is_ahead or number >= self.fault or any(number in each for each in known)

    def picture(self, number: int) -> Any:
        """The `av.VideoFrame`; None at or after `fault`, or if it needs an earlier start."""
        stamps = self.index.packets['stamp']
        while not self.is_finished and number < self.fault and self._is_unsettled(number):
            later = () if self.index.hides_order else self._ready
            self._ready = {n: self._ready[n] for n in later if stamps[n] >= stamps[number]}
            self._step()
        return self._ready.get(number) if number < self.fault else None

    def order(self, start: int, stop: int) -> list[int] | None:
        """Those packets as their pictures show; None unless all are sound. It ends the pass."""
        order: list[int] = []
        while not self.is_finished:
            self._ready = {}
            self._step() if self.next < stop else self._finish()
            order += [number for number in self._ready if number >= start]
        for number in sorted(set(range(start, stop)) - set(order)):
            if number == start or not self._repeats_picture(number):
                return None
            order.insert(number - start, order[number - start - 1])
        return order if self.fault >= stop else None

    def _is_unsettled(self, number: int) -> bool:
        """A B-frame comes out before a picture that it builds on, which may yet prove damaged."""
        if self.index.hides_order:
            return number not in self._ready
        return number >= self.next or min(self._pending, default=math.inf) <= number

    def _open(self) -> None:
        self._container = open_container(self.index.path)
        self._stream = self._container.streams[self.index.stream]
        self._context = self._stream.codec_context
        self._context.thread_count = 1  # With threads, errors come late or not at all.
        checks = _CHECKS.get(self._context.name, {'err_detect': 'crccheck+explode'})
        self._context.options = {**checks, 'max_pixels': str(MAX_VIDEO_PIXELS)}

    def _demux_from(self, start: int) -> Iterator[Any]:
        """Where a seek lands is checked: a file's own index may be missing or wrong."""
        wanted, group = self.index.packets[start], self.index.group(start)
        for key in self.index.keys[max(1, group - 1) : group + 1][::-1]:
            with suppress(av.FFmpegError):
                self._container.seek(int(self.index.packets['stamp'][key]), stream=self._stream)
                for packet in (packets := demux(self._container, self._stream)):
                    if (packet.pos or 0) > wanted['position']:
                        break
                    is_there = (packet.pos or 0) == wanted['position']
                    if is_there and self.index.checksum(packet) == wanted['checksum']:
                        return itertools.chain([packet], packets)
                    if packet.has_sidedata('new_extradata'):  # Later packets need it.
                        self._context.decode(packet)
                        self._context.flush_buffers()
        if group > 0:
            self.close()
            self._open()
        return itertools.islice(demux(self._container, self._stream), start, None)

    def _step(self) -> None:
        number, packets = self.next, self.index.packets
        if number == len(packets):
            self._finish()
            return
        is_leading = packets['stamp'][number] < packets['stamp'][self.start]
        is_leading &= self.index.group(number) == self.index.group(self.start)
        self.next += 1
        try:
            packet = self._read(number)
        except (av.FFmpegError, LookupError):
            self._finish(number)
            return
        if is_leading or number in self._unreached:
            self._unreached.add(number)
        elif packets['is_shown'][number]:
            self._pending.add(number)
        try:
            self._keep(self._context.decode(packet))
        except av.FFmpegError:
            if not is_leading:
                self._finish(number)
        self._follow_size()

    def _follow_size(self) -> None:
        """A video's pictures may grow on the way."""
        if (size := picture_bytes(self._context)) > MAX_PICTURE_BYTES:
            raise BadFrameError(f'its pictures have grown beyond the limit of {SIZE_LIMIT}')
        if size > self.picture_bytes:
            self.picture_bytes = size
            make_room(size, self)

    def _read(self, number: int) -> Any:
        packet: Any = next(self._packets, None)
        is_same = packet and self.index.checksum(packet) == self.index.packets['checksum'][number]
        if not is_same or number in self.index.damaged:
            raise LookupError
        if packet.is_discard:  # An edit list hides it, and FFmpeg would then hide its damage too.
            packet, hidden = av.Packet(packet.size), packet
            packet.update(bytes(hidden))
            for data in hidden.iter_sidedata():
                packet.set_sidedata(data)
        packet.pts, packet.dts = number, None
        return packet

    def _keep(self, frames: list[Any]) -> None:
        stamps = self.index.packets['stamp']
        for frame in frames:
            if (number := frame.pts) in self._unreached or number is None:
                continue
            if self._last is None and self._context.name == 'h264' and frame.pict_type != _INTRA:
                self._await_refresh()
            if frame.is_corrupt:
                self.fault = min(self.fault, number)
            if number in self._pending:
                if not self.index.hides_order:
                    self._give_up({n for n in self._pending if stamps[n] < stamps[number]})
                self._pending.remove(number)
                self._ready[number] = frame
            self._last = frame

    def _await_refresh(self) -> None:
        """With intra refresh, FFmpeg may call a picture whole before a sound sweep has passed."""
        keys, group = self.index.keys, self.index.group(self.start) + 2
        stop = int(keys[group]) if group < len(keys) else len(self.index.packets)
        self._unreached.update(range(self.start, stop))
        self._pending -= self._unreached

    def _give_up(self, numbers: set[int]) -> None:
        """Those packets gave no picture."""
        self._pending -= numbers
        for number in numbers:
            if self._repeats_picture(number):
                self._ready[number] = self._last
            else:
                self.fault = min(self.fault, number)

    def _repeats_picture(self, number: int) -> bool:
        """Whether it rightly gives no picture: it is not coded, or is a frame's second field."""
        if self._last is None:
            return False
        if self._context.name == 'mpeg4':
            return bool(self.index.packets['size'][number] <= _MAX_NOT_CODED)
        return bool(self._last.interlaced_frame and self._last.pts == number - 1)

    def _finish(self, fault: float = math.inf) -> None:
        """Take the pictures that are held back for reordering."""
        self.is_finished, self.fault = True, min(self.fault, fault)
        with suppress(av.FFmpegError):
            self._keep(self._context.decode(None))
        if self._last is None and self._context.name == 'h264':
            self._await_refresh()
        if not self.index.hides_order:
            self._give_up(set(self._pending))
