"""Decoding one picture of a group of packets, with PyAV."""

import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from axvlm_ros.errors import BadFrameError
from axvlm_ros.extras import needs
from axvlm_ros.frames.video_packets import Packet, count_pictures, without_sei

MAX_VIDEO_PIXELS = 36_000_000
MAX_PICTURE_BYTES = 50_000_000
"""8K at 8 bits and 4:2:0. A decoder holds up to 17 pictures."""
_LARGE_PICTURE_BYTES = 13_000_000  # Beyond 4K, only one decoder is kept.
MAX_REORDER = 32
"""The most packets that may follow a picture's own before a decoder gives it out."""

ONE_PICTURE_EACH = (
    'Its video messages do not hold one whole picture each. '
    'Set the encoder to publish access units (in GStreamer, alignment=au).'
)
_DAMAGED = (
    'The video is damaged, or has lost a packet, since its last key frame. '
    'Frames can be read again from the next key frame.'
)


@dataclass(eq=False)
class Group:
    """The packets from one key frame to the next: a group of pictures."""

    packets: list[Packet] = field(default_factory=list)
    key: int = 0
    """Where its key frame is. An open group starts with the packets of the one before."""
    earlier_bytes: int = 0
    own_bytes: int = 0
    """What its packets take in memory: those before the key frame, and the rest."""
    splits_pictures: bool = False

    @property
    def is_self_contained(self) -> bool:
        return self.key > 0 or self.packets[0].is_closed


class Decoder:
    """It goes on from its last picture where it can, so pictures in order cost one decode each."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._passes: deque[_Pass] = deque(maxlen=2)  # Two readers may be at different places.

    def decode(self, group: Group, index: int) -> Any:
        """The `av.VideoFrame` of that packet."""
        if group.splits_pictures:
            raise BadFrameError(ONE_PICTURE_EACH)
        with self._lock:
            try:
                return self._pass_to(index, group.packets, group.key).picture(index)
            except BadFrameError:
                if not group.key:
                    raise
                return self._pass_to(index, group.packets, 0).picture(index)

    def _pass_to(self, index: int, packets: list[Packet], start: int) -> '_Pass':
        alike = (each for each in self._passes if each.packets is packets and each.start == start)
        if usable := [each for each in alike if each.can_reach(index)]:
            self._passes.remove(chosen := max(usable, key=lambda each: each.end))
        else:
            if packets[start].sps.picture_bytes > _LARGE_PICTURE_BYTES:
                self._passes.clear()
            chosen = _Pass(packets, start)
        self._passes.append(chosen)
        return chosen


class _Pass:
    """One run of FFmpeg's decoder over packets. With B-frames, pictures come out of order."""

    def __init__(self, packets: list[Packet], start: int) -> None:
        with needs('video'):
            import av

        self.packets = packets
        self.start = self.end = start
        self._context: Any = av.CodecContext.create(packets[start].sps.codec, 'r')
        self._context.thread_count = 1  # Frame threads hold pictures back.
        self._context.options = {
            'err_detect': 'crccheck+bitstream+buffer+explode',  # Fail rather than paint over.
            'max_pixels': str(MAX_VIDEO_PIXELS),
        }
        self._parameter_sets = b''
        self._pending: set[int] = set()
        self._doubtful: set[int] = set()
        """Packets that gave an error, until their picture comes out sound."""
        self._ready: dict[int, Any] = {}
        self._fault = ''
        """What is wrong with the packet at `end`."""

    def can_reach(self, index: int) -> bool:
        """Whether `picture` can tell, without starting again."""
        if index < self.end:
            return index in self._ready or index in self._pending
        return bool(self._context or self._fault)

    def picture(self, index: int) -> Any:
        while (index not in self._ready or self._has_doubts(index)) and self._context:
            self._ready = {n: frame for n, frame in self._ready.items() if n >= index}
            if self.end < min(len(self.packets), index + MAX_REORDER):
                self._feed()
            else:
                self._finish()
        if self._has_doubts(index):
            raise BadFrameError(_DAMAGED)
        if index in self._ready:
            return self._ready[index]
        if index >= self.end:
            raise BadFrameError(self._fault)
        raise BadFrameError(
            'This video frame builds on earlier ones that are missing. Use a later frame.'
        )

    def _has_doubts(self, index: int) -> bool:
        return any(doubtful <= index for doubtful in self._doubtful)

    def _feed(self) -> None:
        import av

        packet = self.packets[self.end]
        # They go in again only when they have changed.
        prefix = packet.parameter_sets if packet.parameter_sets != self._parameter_sets else b''
        self._parameter_sets = packet.parameter_sets
        coded = av.Packet(prefix + without_sei(packet))
        coded.pts = self.end
        if count_pictures(packet) > 1:
            self._finish(ONE_PICTURE_EACH)
            return
        try:
            frames = self._context.decode(coded)
        except av.FFmpegError:
            if packet.sps.codec != 'h264' or self.packets[self.start].is_closed:
                self._finish(_DAMAGED)
                return
            # After an open start, it also objects to dropping references that it never had.
            frames = []
            self._doubtful.add(self.end)
        self._pending.add(self.end)
        self.end += 1
        self._keep(frames)

    def _finish(self, fault: str = '') -> None:
        """Take the pictures that are held back for reordering, which ends the pass."""
        import av

        context, self._context, self._fault = self._context, None, fault
        with suppress(av.FFmpegError):
            self._keep(context.decode(None))

    def _keep(self, frames: list[Any]) -> None:
        for frame in frames:
            if frame.pts in self._pending and not frame.is_corrupt:
                self._pending.remove(frame.pts)
                self._doubtful.discard(frame.pts)
                self._ready[frame.pts] = frame
