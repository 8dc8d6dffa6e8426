"""A camera that sends H.264 or H.265: its packets are kept, and decoded only on demand."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.encodings import find_encoding
from axvlm_ros.frames.pixels import Rgb
from axvlm_ros.frames.raw import payload
from axvlm_ros.frames.video_decoder import MAX_VIDEO_PIXELS, ONE_PICTURE_EACH, Decoder, Group
from axvlm_ros.frames.video_packets import (
    Packet,
    PacketParser,
    PartialPictureError,
    has_start_code,
)

_OVERHEAD_BYTES = 2048  # A packet's Python objects. Counting them bounds tiny packets too.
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
    held_bytes: int
    """Of those packets and its own."""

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

    def __init__(self, max_bytes: int, remedy: str = '') -> None:
        self.problem = _NO_KEY_FRAME
        """Why its messages give no frames at present; else ''."""
        self._max_bytes = max_bytes
        self._remedy = remedy
        self._parser = PacketParser()
        self._decoder = Decoder()
        self._group: Group | None = None
        self._bytes = self._earlier_bytes = 0

    def add(self, message: Any) -> VideoFrame | None:
        """None if there is a `problem`, or if the message holds no picture."""
        try:
            packet = self._parser.parse(payload(message))
        except PartialPictureError:
            if self._group:
                self._group.splits_pictures = True
            self._drop(ONE_PICTURE_EACH)
            return None
        except ValueError as error:
            self._drop(f'Its video has a packet that cannot be read: {error}.')
            return None
        if not packet:
            return None
        if packet.follows_loss:
            self.interrupt()
        if packet.is_key:
            self._start_group(packet)
        self._bytes += len(packet.data) + _OVERHEAD_BYTES
        self._check_limits(packet)
        if not (group := self._group):
            return None
        group.packets.append(packet)
        index, held = len(group.packets) - 1, self._earlier_bytes + self._bytes
        return VideoFrame(message.header, message.format, group, index, self._decoder, held)

    def interrupt(self) -> None:
        """Note that a message was lost."""
        if self._group:
            self._drop(_LOST)

    def _start_group(self, key: Packet) -> None:
        before = self._group
        earlier = before.packets[before.key :] if before and not key.is_closed else []
        self._earlier_bytes = self._bytes if earlier else 0
        self._group, self._bytes, self.problem = Group(earlier, len(earlier)), 0, ''

    def _check_limits(self, packet: Packet) -> None:
        width, height = packet.sps.width, packet.sps.height
        if not 0 < width * height <= MAX_VIDEO_PIXELS:
            limit = f'{MAX_VIDEO_PIXELS // 10**6} megapixels'
            self._drop(f'Its video is {width}x{height}; the limit is {limit}. Scale it down first.')
        elif self._group and self._bytes > self._max_bytes and not packet.is_key:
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


def held_bytes(message: Any) -> int:
    """The memory that keeping a camera's message takes."""
    return message.held_bytes if isinstance(message, VideoFrame) else len(message.data)
