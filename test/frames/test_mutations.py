"""Whatever is wrong with a message, the result is a picture or a BadFrameError."""

import array
import random
from collections import Counter
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
import zstandard

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import caveat, decode, kind_of
from axvlm_ros.frames.blindness import blindness
from axvlm_ros.frames.encodings import ENCODINGS
from axvlm_ros.frames.messages import size_of
from axvlm_ros.frames.overrides import overrule
from axvlm_ros.geometry.depth import DepthImage
from test.frames import cameras
from test.frames.cameras import QUARTERS, image, sensor_values, transported, zstd

RAW = [image(sensor_values(QUARTERS, name), name) for name in ('rgba16', 'bayer_rggb16', 'yuyv')]
RAW += [image(QUARTERS[..., 0] + np.uint16(8000), name) for name in ('mono16', '16UC1')]
RAW += [cameras.planar(QUARTERS, name, rows=32, fill=7) for name in ('nv12', 'nv24', 'i420')]
FILES = [
    transported(QUARTERS, name, codec)
    for name in ('rgb8', 'bayer_rggb16')
    for codec in ('jpeg', 'png', 'tiff')
]
SEEDS = [*RAW, *FILES, *map(zstd, RAW), zstd(RAW[0], zstandard.compress)]
SEEDS += [image(QUARTERS[..., 0], 'mono8', data=bytes(file.data) + bytes(99)) for file in FILES]
NUMBERS = [0, 1, 2, 3, 8, 16, 22, 23, 24, 30, 32, 33, 64, 65_536, 2**32 - 1]


def mutated(draw):
    fields = dict(vars(draw.choice(SEEDS)))
    data = bytearray(fields['data'])
    for _ in range(draw.randint(1, 3)):
        at, change = draw.randint(0, draw.choice([30, len(data)])), draw.randrange(6)
        if change < 2:
            data[at : at + 1] = draw.randbytes(1)
        elif change == 2:
            data[at:] = bytes(draw.choice([0, 1, 100]))
        elif change == 3:
            data += draw.randbytes(draw.choice([1, 64, 200]))
        elif 'format' in fields:
            fields['format'] = draw.choice(['', 'zstd', 'compressedDepth', 'nv12; tiff compressed'])
        elif change == 4:
            fields[draw.choice(['width', 'height', 'step'])] = draw.choice(NUMBERS)
        else:
            fields['encoding'] = draw.choice(list(ENCODINGS))
    fields['data'] = draw.choice([array.array('B', data), np.frombuffer(bytes(data), np.uint8)])
    return SimpleNamespace(**fields)


def outcome(seed):
    draw = random.Random(seed)
    message = mutated(draw)
    with suppress(BadFrameError):
        assert DepthImage.of(message).metres().ndim == 2
    if draw.random() < 0.3:
        message = overrule(message, draw.choice(['', *ENCODINGS]), draw.choice([0, 8, 12, 16]))
    kind_of(message), caveat(message)
    try:
        size, picture = size_of(message), decode(message)
    except BadFrameError:
        return 'refused'
    assert (picture.shape, picture.dtype) == ((*size[::-1], 3), np.uint8), seed
    blindness(message, picture)
    return 'decoded'


@pytest.mark.filterwarnings('ignore::UserWarning', 'ignore::PIL.Image.DecompressionBombWarning')
def test_mutated_messages_decode_or_are_refused():
    outcomes = Counter(map(outcome, range(1000)))
    assert min(outcomes['decoded'], outcomes['refused']) > 150
