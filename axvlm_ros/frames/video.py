"""A camera that sends H.264 or H.265: its packets are kept, and decoded only on demand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import find_encoding
from axvlm_ros.frames.pixels import Rgb
from axvlm_ros.frames.raw import payload, stamp_of
from axvlm_ros.frames.video_decoder import MAX_PICTURE_BYTES, ONE_PICTURE_EACH, Decoder, Group
from axvlm_ros.frames.video_packets import (
    Packet,
    PacketParser,
    PartialPictureError,
    has_start_code,
)
from axvlm_ros.frames.video_stamps import HoleDetector

_OVERHEAD_BYTES = 2048  # A message's Python objects. Counting them bounds tiny messages too.
_NO_KEY_FRAME = (
    'Its video has had no key frame yet, which decoding starts from. If none comes, set the '
    'encoder to send them regularly, each with its parameter sets (SPS and PPS).'
)
_LOST = 'Its video has lost a packet, so no frame can be decoded until the next key frame.'


@dataclass(frozen=True, eq=False)
class VideoFrame:
    """A stand-in for a CompressedImage, with the earlier packets that its picture builds on."""

    header: Any
    format: str
    group: Group
    index: int
    decoder: Decoder

    @property
    def data(self) -> memoryview:
        return self.group.packets[self.index].data

    @property
    def size(self) -> tuple[int, int]:
        sps = self.group.packets[self.index].sps
        return sps.width, sps.height

    def key_frame(self) -> 'VideoFrame | None':
        """The one before it, if that is a whole picture, which takes just one decode."""
        key = self.group.packets[self.group.key]
        return (
            replace(self, group=Group([key]), index=0, decoder=Decoder()) if key.is_intra else None
        )

    def decode(self) -> Rgb:
        frame = self.decoder.decode(self.group, self.index)
        # ffmpeg_image_transport writes 'codec;pixel format;what was encoded;the camera's encoding'.
        encoded = find_encoding(''.join(self.format.split(';')[2:3]))
        if encoded and encoded.is_bayer:
            return encoded.to_rgb(frame.to_ndarray(format='gray'))
        return np.array(frame.to_ndarray(format='rgb24'), order='C')


class VideoStream:
    """Takes a camera's messages in order. `remedy` says how to stay within `max_bytes`."""

    def __init__(self, max_bytes: int, remedy: str = '', decoder: Decoder | None = None) -> None:
        self.problem = ''
        """Why its pictures give no frames at present."""
        self.checks_stamps = True
        """Turn it off where lost messages are counted, and told by `interrupt`."""
        self._max_bytes = max_bytes
        self._remedy = remedy
        self._parser = PacketParser()
        self._holes = HoleDetector()
        self._decoder = decoder or Decoder()
        self._group: Group | None = None

    def add(self, message: Any, recorded_ns: int = 0) -> VideoFrame | None:
        """None if there is a `problem`, or if the message holds no picture.

        `recorded_ns` stands in for a stamp that is not set.
        """
        if not (packet := self._parse(message)):
            return None
        stamp = stamp_of(message) or recorded_ns
        follows_hole = self._holes.follows_hole(stamp, packet.is_key) and self.checks_stamps
        if packet.follows_loss or follows_hole:
            self.interrupt()
        if packet.is_key:
            self._start_group(packet)
        self._check_limits(packet)
        if not (group := self._group):
            self.problem = self.problem or _NO_KEY_FRAME
            return None
        group.packets.append(packet)
        group.own_bytes += own_bytes(packet)
        index = len(group.packets) - 1
        return VideoFrame(message.header, message.format, group, index, self._decoder)

    def interrupt(self) -> None:
        """Note that a message was lost."""
        if self._group:
            self._drop(_LOST)

    def _parse(self, message: Any) -> Packet | None:
        try:
            packet = self._parser.parse(payload(message))
            if not self._parser.codec:
                self._drop(_NO_KEY_FRAME)
            return packet
        except PartialPictureError:
            if self._group:
                self._group.splits_pictures = True
            self._drop(ONE_PICTURE_EACH)
        except ValueError as error:
            self._drop(f'Its video has a packet that cannot be read: {error}.')
        return None

    def _start_group(self, key: Packet) -> None:
        before = self._group if self._group and not key.is_closed else Group()
        earlier = before.packets[before.key :]
        self._group, self.problem = Group(earlier, len(earlier), before.own_bytes), ''

    def _check_limits(self, packet: Packet) -> None:
        sps, group = packet.sps, self._group
        if min(sps.width, sps.height) <= 0 or sps.picture_bytes > MAX_PICTURE_BYTES:
            self._drop(
                f'Its video is {sps.width}x{sps.height}; the limit is {MAX_PICTURE_BYTES // 10**6} '
                'MB a decoded picture, which is 8K at 8 bits. Scale it down first.'
            )
        elif group and not packet.is_key and group.own_bytes + own_bytes(packet) > self._max_bytes:
            limit = f'{self._max_bytes / 1e6:g} MB'
            self._drop(f'Its video has had no key frame for more than {limit}. {self._remedy}')

    def _drop(self, problem: str) -> None:
        self._group, self.problem = None, problem


def is_video(message: Any) -> bool:
    """Whether it is a CompressedImage of H.264 or H.265, whatever its `format` says."""
    return hasattr(message, 'format') and has_start_code(payload(message))


def lone_frame(message: Any) -> VideoFrame:
    """A video message as a frame. With no earlier packets, only a key frame is one."""
    frame = message if isinstance(message, VideoFrame) else VideoStream(0).add(message)
    if not frame:
        raise BadFrameError(
            'This message is a packet of video that cannot be decoded alone. '
            'Give a key frame, or let the node subscribe to its topic.'
        )
    return frame


def held_bytes(messages: Sequence[Any]) -> int:
    """The memory that keeping these takes. A frame of video keeps its whole group."""
    groups = {each.group for each in messages if isinstance(each, VideoFrame)}
    pictures = (each for each in messages if not isinstance(each, VideoFrame))
    return sum(g.earlier_bytes + g.own_bytes for g in groups) + sum(map(own_bytes, pictures))


def own_bytes(message: Any) -> int:
    return len(message.data) + _OVERHEAD_BYTES
