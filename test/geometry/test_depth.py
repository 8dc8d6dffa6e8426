import itertools
import struct
from contextlib import suppress
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from rosbags.highlevel import AnyReader

from axvlm_ros.errors import BadFrameError
from axvlm_ros.geometry.depth import DepthImage
from test.geometry.messages import depth_image

METRES = np.random.default_rng(0).uniform(0.3, 9, (23, 31)).round(3)
METRES[:2] = METRES[10, 5:20] = METRES[-1, -3:] = np.nan
MILLIMETRES = np.nan_to_num(METRES * 1000).round().astype(np.uint16)


def decode(message):
    return DepthImage.of(message).metres()


def png(values, suffix='.png'):
    return cv2.imencode(suffix, values)[1].tobytes()


def rvl(values):
    """Wilson's run-length and variable-length code, a number at a time."""
    numbers, previous, holes = [], 0, 0
    for valid, run in itertools.groupby(values.ravel().tolist(), bool):
        run = list(run)
        if valid:
            numbers += [holes, len(run)]
            for value in run:
                numbers.append(2 * abs(value - previous) - (value < previous))
                previous = value
        holes = 0 if valid else len(run)
    digits = ''
    for number in numbers + ([holes, 0] if holes else []):
        *more, last = (int(digit) for digit in reversed(f'{number:o}'))
        digits += ''.join(f'{digit + 8:x}' for digit in more) + str(last)
    words = [int(digits[at : at + 8].ljust(8, '0'), 16) for at in range(0, len(digits), 8)]
    return struct.pack(f'<{2 + len(words)}I', *values.shape[::-1], *words)


def compressed(label, data):
    return SimpleNamespace(format=label, data=data)


def compressed_depth(encoding, codec):
    """As compressed_depth_image_transport writes it, with its default quantisation."""
    scale = 100 * 101
    offset = 1 - scale / 10
    inverse = np.nan_to_num(scale / METRES + offset).astype(np.uint16)
    body = (rvl if 'rvl' in codec else png)(inverse if encoding == '32FC1' else MILLIMETRES)
    return compressed(
        f'{encoding}; compressedDepth{codec}', struct.pack('<iff', 0, scale, offset) + body
    )


@pytest.mark.parametrize('encoding', ['16UC1', 'mono16', '32FC1'])
@pytest.mark.parametrize('order', '<>')
@pytest.mark.parametrize('padding', [0, 3])
def test_raw_depth_is_read_in_metres(encoding, order, padding):
    message = depth_image(METRES, encoding=encoding, order=order, padding=padding)
    np.testing.assert_allclose(decode(message), METRES, rtol=1e-6)


@pytest.mark.parametrize(('encoding', 'error'), [('16UC1', 1e-6), ('32FC1', 1e-3)])
@pytest.mark.parametrize('codec', ['', ' png', ' rvl'])
def test_compressed_depth_is_read_in_metres(encoding, error, codec):
    np.testing.assert_allclose(decode(compressed_depth(encoding, codec)), METRES, rtol=error)


@pytest.mark.parametrize(
    'message',
    [
        compressed('16UC1; png compressed ', png(MILLIMETRES)),
        compressed('png', png(MILLIMETRES)),
        compressed('16UC1; compressedDepth', png(MILLIMETRES)),
        compressed('32FC1; tiff compressed ', png(METRES.astype(np.float32), '.tiff')),
    ],
    ids=lambda message: message.format,
)
def test_a_lossless_picture_is_depth_too(message):
    np.testing.assert_allclose(decode(message), METRES, rtol=1e-6)


@pytest.mark.parametrize(
    ('encoding', 'holes'),
    [('16UC1', [0, 65.535]), ('32FC1', [0, -1, np.nan, np.inf, -np.inf, 1500])],
)
def test_every_mark_of_no_reading_is_a_hole(encoding, holes):
    found = decode(depth_image(np.array([[2, *holes]]), encoding=encoding))
    np.testing.assert_array_equal(found, [[2] + [np.nan] * len(holes)])


def altered(**fields):
    return SimpleNamespace(**vars(depth_image(METRES)) | fields)


@pytest.mark.parametrize(
    ('message', 'reason'),
    [
        (altered(encoding='rgb8'), 'holds no distances'),
        (altered(data=bytes(100)), 'but it holds 100'),
        (altered(width=0), 'is 0x23'),
        (altered(width=60_000, height=60_000), 'is 60000x60000'),
        (compressed('16UC1; jpeg compressed ', png(np.ones((8, 8), 'u1'), '.jpg')), 'no distances'),
        (compressed('32FC1; png compressed ', png(MILLIMETRES)), 'no distances'),
        (compressed('32FC1; compressedDepth', b'123'), 'not a picture'),
        (compressed('16UC1; png compressed', png(MILLIMETRES)[:500]), 'damaged or cut short'),
        (compressed('png', png(np.zeros((4097, 4096), 'u2'))), 'is 4096x4097'),
        (compressed('16UC1; compressedDepth rvl', bytes(12) + b'\xff' * 20), 'it must have 1 to'),
        (compressed('16UC1; compressedDepth rvl', bytes(12) + rvl(MILLIMETRES)[:-8]), 'damaged'),
    ],
    ids=lambda value: value if isinstance(value, str) else '',
)
def test_what_is_no_depth_is_refused(message, reason):
    with pytest.raises(BadFrameError, match=reason):
        decode(message)


@pytest.mark.parametrize('codec', [' png', ' rvl'])
def test_damaged_bytes_raise_nothing_but_bad_frame(codec):
    random, message = np.random.default_rng(0), compressed_depth('32FC1', codec)
    for _ in range(200):
        data = np.frombuffer(message.data, np.uint8).copy()
        data[random.integers(random.choice([40, len(data)]), size=3)] = random.integers(256, size=3)
        with suppress(BadFrameError):
            found = decode(compressed(message.format, data[: random.integers(2 * len(data))]))
            assert not (found <= 0).any()


def test_a_real_robots_three_transports_agree(test_data):
    found = []
    for name in ('raw', 'compressed', 'compressedDepth'):
        with AnyReader([test_data / 'ctu_spot' / f'{name}.bag']) as bag:
            topic, _, data = next(
                bag.messages([c for c in bag.connections if '/depth/' in c.topic])
            )
            found.append(decode(bag.deserialize(data, topic.msgtype)))
    assert found[0].shape == (240, 424)
    assert 0.3 < np.nanmedian(found[0]) < 3
    np.testing.assert_array_equal(found[1], found[0])
    np.testing.assert_array_equal(found[2], found[0])
