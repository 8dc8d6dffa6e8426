"""Small video files, from real encoders and muxers."""

import math
import os
import struct
from contextlib import contextmanager
from fractions import Fraction

import av
import numpy as np

_B_FRAMES = 'keyint=12:bframes=3:b-adapt=0:scenecut=0'
_ENCODERS = {
    'libx264': {'x264-params': f'{_B_FRAMES}:threads=1'},
    'libx265': {'x265-params': f'{_B_FRAMES}:log-level=none:pools=none', 'preset': 'ultrafast'},
    'libsvtav1': {'preset': '11', 'svtav1-params': 'lp=1'},
    'libvpx-vp9': {'cpu-used': '8'},
    'mpeg4': {'bf': '2'},
}
"""Each has a key frame every 12 frames. H.265's and MPEG-4's GOPs are open."""


def numbered(number):
    """A picture that shows its number in binary, in its upper half."""
    picture = np.zeros((32, 64, 3), np.uint8)
    picture[:16] = 255 * (number >> np.arange(64) // 8 & 1)[:, None]
    picture[16:] = (220, 20, 20)
    return picture


def number_of(picture):
    return sum(int(picture[8, 8 * bit + 4, 1] > 128) << bit for bit in range(8))


def panning(count):
    """Pictures that build on one another, so that damage to one spreads."""
    scene = np.random.default_rng(0).integers(0, 256, (16, 16 + count, 3), np.uint8)
    scene = scene.repeat(4, 0).repeat(4, 1)
    return [scene[:, 2 * number : 2 * number + 64] for number in range(count)]


@contextmanager
def _keeping_the_scheduler():
    """As root, SVT-AV1 makes its caller real-time, which every later child process inherits."""
    policy, priority = os.sched_getscheduler(0), os.sched_getparam(0)
    try:
        yield
    finally:
        os.sched_setscheduler(0, policy, priority)


def write_video(path, pictures, milliseconds, *, codec='libx264', rotation=0, x264='', **muxer):
    """`rotation` is an MP4's tag, anticlockwise."""
    options = {'g': '12', **_ENCODERS.get(codec, {})}
    if x264:
        options['x264-params'] += f':{x264}'
    with _keeping_the_scheduler(), av.open(str(path), 'w', options=muxer) as file:
        stream = file.add_stream(codec, rate=10, options=options)
        stream.thread_count = 1
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = 'yuvj420p' if codec == 'mjpeg' else 'yuv420p'
        tick = 100 if path.suffix == '.avi' else 1
        stream.codec_context.time_base = Fraction(tick, 1000)
        for picture, time in zip(pictures, milliseconds, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format='rgb24')
            frame.pts, frame.time_base = time // tick, stream.codec_context.time_base
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    if rotation:
        data = bytearray(path.read_bytes())
        cos, sin = (round(f(math.radians(rotation))) << 16 for f in (math.cos, math.sin))
        struct.pack_into('>5i', data, data.rindex(b'tkhd') + 44, cos, -sin, 0, sin, cos)
        path.write_bytes(data)
    return path


def write_count(path, milliseconds=range(0, 8000, 100), **options):
    return write_video(path, [*map(numbered, range(len(milliseconds)))], milliseconds, **options)


def decoded(path):
    """Its pictures, as FFmpeg gives them from start to end."""
    with av.open(str(path)) as file:
        file.streams.video[0].thread_count = 1
        return [frame.to_ndarray(format='rgb24') for frame in file.decode(video=0)]


def remux(path, target, change):
    """`change` takes the list of its packets, and gives those to write."""
    with av.open(str(path)) as file, av.open(str(target), 'w') as output:
        stream = output.add_stream_from_template(file.streams.video[0])
        for packet in change([packet for packet in file.demux() if packet.size]):
            packet.stream = stream
            output.mux(packet)
    return target
