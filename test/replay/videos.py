"""Video files that PyAV writes, independently of the OpenCV that reads them."""

from fractions import Fraction

import av
import numpy as np

B_FRAMES = {'x264-params': 'keyint=12:bframes=3:b-adapt=0:scenecut=0:threads=1'}


def numbered(number):
    """A picture that shows its number in binary, in its upper half."""
    picture = np.zeros((32, 64, 3), np.uint8)
    picture[:16] = 255 * (number >> np.arange(64) // 8 & 1)[:, None]
    picture[16:] = (220, 20, 20)
    return picture


def number_of(picture):
    return sum(int(picture[8, 8 * bit + 4, 1] > 128) << bit for bit in range(8))


def write_video(path, pictures, milliseconds, *, codec='libx264', rotation=0, **muxer):
    """`rotation` is the tag's, anticlockwise."""
    with av.open(str(path), 'w', options=muxer) as file:
        stream = file.add_stream(codec, rate=10, options=B_FRAMES if codec == 'libx264' else {})
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = 'yuvj420p' if codec == 'mjpeg' else 'yuv420p'
        tick = 100 if path.suffix == '.avi' else 1
        stream.codec_context.time_base = Fraction(tick, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for picture, time in zip(pictures, milliseconds, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format='rgb24')
            frame.pts, frame.time_base = time // tick, stream.codec_context.time_base
            file.mux(stream.encode(frame))
        file.mux(stream.encode())
    return path


def write_count(path, milliseconds=range(0, 8000, 100), **options):
    return write_video(path, [*map(numbered, range(len(milliseconds)))], milliseconds, **options)
