"""A video file's packets and its frames' times, from demuxing alone."""

import zlib
from array import array
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames.video_decoder import MAX_PICTURE_BYTES, MAX_VIDEO_PIXELS
from axvlm_ros.replay.media import containers
from axvlm_ros.replay.media.video_pool import make_room, picture_bytes

SIZE_LIMIT = (
    f'{MAX_VIDEO_PIXELS // 10**6} megapixels and {MAX_PICTURE_BYTES // 10**6} MB a decoded '
    'picture, which is 8K at 8 bits and 4:2:0. Convert it to H.264 MP4 of at most that size'
)

_PACKET = np.dtype(
    [(name, np.int64) for name in ('stamp', 'position', 'size', 'checksum', 'is_key', 'is_shown')]
)
_MAX_SECONDS = 4e9
_MAX_PACKETS = 10_000_000
_REORDERED = 3
"""With B-frames, lost pictures may belong just after any of this many that came before."""
_CONVERT = 'Convert it to H.264 MP4, or record it again if it was never closed.'


def open_container(path: Path, **decoding: str) -> Any:
    """FFmpeg is given a descriptor and no other protocol, so it can open no URL or other file."""
    with path.open('rb') as file:
        options = {'fd': str(file.fileno()), 'protocol_whitelist': 'fd'}
        return av.open(
            'fd:',
            format=containers.demuxer(path) or 'mov',
            container_options=options,
            options={'max_pixels': str(MAX_VIDEO_PIXELS), **decoding},
            metadata_errors='replace',
        )


def demux(container: Any, stream: Any) -> Iterator[Any]:
    return (packet for packet in container.demux(stream) if packet.size)


class VideoIndex:
    """Packets are numbered in the order of decoding, and frames in the order of showing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_avi = containers.demuxer(path) == 'avi'
        self._damage = containers.find_damage(path)
        try:
            # Opening decodes up to 20 pictures, so their size is first taken from a key frame.
            with open_container(path, skip_frame='nokey') as container:
                stream = container.streams.best('video')
                if stream and stream.codec_context and picture_bytes(stream.codec_context):
                    self._check_size(stream.codec_context)
                    make_room(picture_bytes(stream.codec_context))
            with open_container(path) as container:
                self._read(container)
        except (av.FFmpegError, OSError) as error:
            raise self._refusal() from error

    @property
    def is_cut(self) -> bool:
        return any(each.stop == containers.END for each in self._damage)

    @property
    def has_holes(self) -> bool:
        return any(each.stop != containers.END for each in self._damage)

    def stamp(self, packet: Any) -> int:
        """AVI stores only times of decoding, and FFmpeg's guess at the others is often wrong."""
        return int((packet.dts if self._is_avi or packet.pts is None else packet.pts) or 0)

    def checksum(self, packet: Any) -> int:
        return zlib.crc32(packet, 0 if self._is_avi else self.stamp(packet) % 2**32)

    def group(self, packet: int) -> int:
        """The place in `keys` of the last key frame up to that packet."""
        return int(np.searchsorted(self.keys, packet, side='right')) - 1

    def _read(self, container: Any) -> None:
        stream = container.streams.best('video')
        if not (stream and stream.codec_context and stream.time_base):
            raise self._refusal()
        context, self.stream = stream.codec_context, stream.index
        self._check_size(context)
        self.picture_bytes = picture_bytes(context)
        self.packets, last_duration = self._demux(container, stream)
        stamps = self.packets['stamp']
        self.keys = np.flatnonzero(self.packets['is_key'])
        self.hides_order = bool(context.has_b_frames and np.all(stamps[1:] >= stamps[:-1]))
        """There may be B-frames, but the times are those of decoding, as always in AVI."""
        unsure = _REORDERED if context.has_b_frames else 1
        self.damaged = self._damaged_packets(unsure)

        shown = np.flatnonzero(self.packets['is_shown'])
        shown = shown[np.argsort(stamps[shown], kind='stable')]
        if not shown.size or not self.keys.size:
            raise self._refusal()
        tick = float(stream.time_base)
        first = int(stamps[shown[0]])
        # As in a player, sound may start before the pictures.
        origin = min(first, max(0, round((container.start_time or 0) / 1e6 / tick)))
        if self._damage and self._damage[0].start <= self.packets['position'][0]:
            origin = min(first, 0)  # What is lost may have been its start.
        seconds = (stamps[shown].astype(float) - origin) * tick
        period = last_duration * tick or 1 / float(stream.guessed_rate or 30)
        seconds = np.append(seconds, seconds[-1] + period).clip(0, _MAX_SECONDS)
        times = np.round(seconds * 1e9).astype(np.int64)

        count = max(0, len(shown) - unsure * self.is_cut)
        # A video that was trimmed without encoding may start with pictures that build on others.
        whole = (shown >= self.keys[0]) & (stamps[shown] >= stamps[self.keys[0]])
        self.frames = shown[:count][whole[:count]]
        """Each frame's packet."""
        self.times: NDArray[np.int64] = times[:count][whole[:count]]
        if not self.frames.size:
            raise self._refusal()
        self.end_ns = max(int(times[count]), int(self.times[-1]) + 1)

    def _check_size(self, context: Any) -> None:
        width, height, size = context.width, context.height, picture_bytes(context)
        if not 0 < width * height <= MAX_VIDEO_PIXELS or size > MAX_PICTURE_BYTES:
            # Some decoders tell no size that is over their limit.
            fault = f'is {width}x{height}' if width else 'is damaged or too large'
            fault += f', at {size / 1e6:.0f} MB a picture' * bool(size)
            raise BadFrameError(f"The video '{self.path}' {fault}; the limit is {SIZE_LIMIT}.")

    def _demux(self, container: Any, stream: Any) -> tuple[NDArray[Any], int]:
        """The packets up to any cut, and how long the last picture shows."""
        rows, last, codec = array('q'), (-containers.END, 0), stream.codec_context.name
        zeros = containers.END if codec == 'rawvideo' else containers.start_of_zeros(self.path)
        cut = min([each.start for each in self._damage if each.stop == containers.END] or [2**62])
        try:
            for packet in demux(container, stream):
                position, stamp = packet.pos or 0, self.stamp(packet)
                if packet.is_corrupt or position + packet.size > min(cut, zeros):
                    raise EOFError
                if len(rows) * rows.itemsize == _MAX_PACKETS * _PACKET.itemsize:
                    raise BadFrameError(
                        f"The video '{self.path}' has over {_MAX_PACKETS:,} frames. Split it."
                    )
                # VP8 keeps a reference picture that is never shown in a packet of its own.
                is_hidden = packet.is_discard or (codec == 'vp8' and not memoryview(packet)[0] & 16)
                facts = self.checksum(packet), packet.is_keyframe, not is_hidden
                rows.extend((stamp, position, packet.size, *facts))
                last = last if is_hidden else max(last, (stamp, packet.duration or 0))
        except (av.FFmpegError, EOFError):
            self._damage.append(range(cut, containers.END))
        packets = np.frombuffer(rows, _PACKET)
        return packets[:-1] if self.is_cut else packets, last[1]  # Damage may start in the last.

    def _damaged_packets(self, unsure: int) -> set[int]:
        """Those in damaged bytes, and those whose pictures would seem to show for the lost ones."""
        damaged: set[int] = set()
        for each in self._damage:
            if each.stop != containers.END:
                start, stop = np.searchsorted(self.packets['position'], [each.start, each.stop])
                before = range(max(0, start - 32), start)
                damaged.update(sorted(before, key=lambda n: self.packets['stamp'][n])[-unsure:])
                damaged.update(range(max(0, start - 1), stop))
        return damaged

    def _refusal(self) -> BadFrameError:
        remedy = 'It is damaged or cut short; copy it again.' if self.is_cut else _CONVERT
        return BadFrameError(f"The video '{self.path}' cannot be decoded. {remedy}")
