"""Real H.264 and H.265 from x264 and x265, whose pictures say which frame they are."""

import io
from fractions import Fraction
from functools import cache
from types import SimpleNamespace

import av
import numpy as np

from axvlm_ros.engine import Header, Stamp

CODECS = ('h264', 'hevc')
KEY_PERIOD = 10
# The same words set both encoders.
PLAIN = 'bframes=0:open-gop=0'
B_FRAMES = 'bframes=3:b-adapt=0:open-gop=0'
OPEN_GOP = 'bframes=3:b-adapt=0:open-gop=1'
INTRA_REFRESH = 'bframes=0:ref=1:intra-refresh=1'


def picture(number, width=128, height=72):
    """Red on the left and blue on the right, above its number's eight bits."""
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[:, : width // 2, 0] = pixels[:, width // 2 :, 2] = 220
    for bit in range(8):
        pixels[-16:, 16 * bit : 16 * bit + 16] = 255 * (number >> bit & 1)
    return pixels


def number_of(pixels):
    number = sum(int(pixels[-8, 16 * bit + 8, 1] > 128) << bit for bit in range(8))
    height, width = pixels.shape[:2]
    assert np.abs(pixels.astype(int) - picture(number, width, height)).mean() < 5
    return number


def encode(codec, pictures, style=PLAIN, key_period=KEY_PERIOD, layout='yuv420p', source='rgb24'):
    """Each packet's picture number and bytes, in the order in which a camera sends them."""
    name = {'h264': 'x264', 'hevc': 'x265'}[codec]
    encoder = av.CodecContext.create(f'lib{name}', 'w')
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = layout, Fraction(1, 10)
    quiet = ':log-level=none' * (codec == 'hevc')
    keys = f'keyint={key_period}:min-keyint={key_period}:scenecut=0:repeat-headers=1'
    encoder.options = {f'{name}-params': f'{keys}:{style}{quiet}', 'crf': '18'}
    packets = []
    for number, pixels in enumerate(pictures):
        frame = av.VideoFrame.from_ndarray(pixels, format=source)
        frame.pts = number
        packets += encoder.encode(frame)
    return [(packet.pts, bytes(packet)) for packet in packets + encoder.encode(None)]


@cache
def stream(codec, style=PLAIN, count=30, key_period=KEY_PERIOD):
    return tuple(encode(codec, [picture(number) for number in range(count)], style, key_period))


def played(codec, packets):
    """The reference: the whole stream as FFmpeg plays it from a file, by picture number."""
    with av.open(io.BytesIO(b''.join(data for _, data in packets)), format=codec) as file:
        return [frame.to_ndarray(format='rgb24') for frame in file.decode(video=0)]


def nal_units(data):
    return [b'\0\0\1' + unit for unit in data.split(b'\0\0\1')[1:]]


def packet_message(number, data, label='h264'):
    return SimpleNamespace(header=Header(Stamp(number), 'optical'), format=label, data=data)


def count_decodes(monkeypatch):
    """A list that gains an item for each packet that FFmpeg is given."""
    from axvlm_ros.frames import video_decoder

    decodes, count = [], video_decoder.count_pictures
    monkeypatch.setattr(video_decoder, 'count_pictures', lambda p: decodes.append(p) or count(p))
    return decodes
