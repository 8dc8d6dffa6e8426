import struct
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Kind, caveat, decode, kind_of
from test.frames.cameras import (
    COLOURS,
    PLAIN,
    QUARTERS,
    centres,
    compressed,
    sensor_values,
    transported,
)
from test.pictures import CAT


@pytest.mark.parametrize('codec', ['JPEG', 'PNG', 'TIFF'])
@pytest.mark.parametrize('label', ['jpg', 'png', '', 'rgb8; jpeg compressed bgr8'])
def test_the_codec_is_detected_from_the_bytes_and_channels_are_never_swapped(codec, label):
    message = compressed(QUARTERS, codec, label) if codec != 'TIFF' else _by_opencv('.tiff', label)
    rgb = decode(message)
    assert np.abs(centres(rgb) - COLOURS).max() <= 6
    assert rgb.flags.c_contiguous
    assert (kind_of(message), caveat(message)) == (Kind.COLOUR, '')


def _by_opencv(suffix, label, rgb=QUARTERS):
    return SimpleNamespace(format=label, data=cv2.imencode(suffix, rgb[..., ::-1])[1].ravel())


def test_twelve_bit_colour_in_a_png_keeps_its_brightness():
    message = _by_opencv('.png', 'bgr16; png compressed bgr16', QUARTERS.astype(np.uint16) * 16)
    assert np.abs(centres(decode(message)) - COLOURS).max() <= 1


@pytest.mark.parametrize('encoding', ['bayer_rggb8', 'bayer_grbg8'])
def test_a_compressed_mosaic_is_demosaiced(encoding):
    message = compressed(sensor_values(QUARTERS, encoding), 'JPEG', f'{encoding}; jpeg compressed ')
    assert np.abs(centres(decode(message)) - COLOURS).max() <= 12
    assert (kind_of(message), caveat(message)) == (Kind.COLOUR, '')


@pytest.mark.parametrize(
    ('label', 'warned'),
    [('yuv422_yuy2; jpeg compressed mono8', True), ('mono8; jpeg compressed ', False)],
)
def test_a_driver_that_discards_colour_is_reported(label, warned):
    message = compressed(QUARTERS[..., 0], 'JPEG', label)
    assert np.abs(centres(decode(message)) - COLOURS[..., :1]).max() <= 6
    assert kind_of(message) is Kind.MONO
    assert ('discarded colour' in caveat(message)) is warned


@pytest.mark.parametrize(
    'label', ['16UC1; compressedDepth', '32FC1; compressedDepth rvl', '16UC1; png compressed ']
)
def test_compressed_depth_is_recognised_and_refused(label):
    message = compressed(np.ones((4, 4), np.uint16), 'PNG', label)
    assert kind_of(message) is Kind.DEPTH
    with pytest.raises(BadFrameError, match='depth image'):
        decode(message)


@pytest.mark.parametrize('data', [b'', b'no picture', b'\xff\xd8\xff\xe0\0\x10JFIF'])
def test_garbage_is_refused_with_its_format_and_length(data):
    message = SimpleNamespace(format='avif', data=data)
    assert kind_of(message) is Kind.UNKNOWN
    with pytest.raises(BadFrameError, match=f"'avif', {len(data)} bytes.*(cut short|Annex B)"):
        decode(message)


@pytest.mark.parametrize('codec', ['JPEG', 'PNG'])
def test_a_truncated_picture_is_refused(codec):
    noise = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    message = compressed(noise, codec, codec)
    message.data = message.data[: len(message.data) // 2]
    with pytest.raises(BadFrameError, match='cut short'):
        decode(message)


@pytest.mark.parametrize('side', [9000, 60_000])
def test_an_oversize_picture_is_refused_from_its_header(side):
    message = compressed(QUARTERS, 'PNG', 'png')
    header = b'IHDR' + struct.pack('>II', side, side) + message.data[24:29]
    checked = header + struct.pack('>I', zlib.crc32(header))
    message.data = message.data[:12] + checked + message.data[33:]
    with pytest.raises(BadFrameError, match='64 megapixels'):
        decode(message)


@pytest.mark.parametrize('codec', ['jpeg', 'png', 'tiff'])
@pytest.mark.parametrize('encoding', [*PLAIN, '8UC3', 'bayer_gbrg8', 'bayer_rggb16'])
def test_all_that_compressed_image_transport_writes_has_the_cameras_colours(encoding, codec):
    message = transported(QUARTERS, encoding, codec)
    assert np.abs(centres(decode(message)) - COLOURS).max() <= (12 if codec == 'jpeg' else 0)
    assert (kind_of(message), caveat(message)) == (Kind.COLOUR, '')


@pytest.mark.parametrize(
    ('codec', 'label'),
    [
        ('JPEG', 'rgb8; jpeg compressed rgb8'),
        ('JPEG', 'rgb8; jpeg compressed'),
        ('JPEG', 'bgr8; jpeg compressed '),
        ('PNG', 'rgba8; png compressed bgra8'),
        ('PNG', 'yuv422; png compressed bgr8'),
        ('TIFF', 'tiff'),
        ('TIFF', 'rgb8; tiff compressed bgr8'),
    ],
)
def test_other_publishers_files_have_true_colours(codec, label):
    assert np.abs(centres(decode(_by_opencv(f'.{codec}', label))) - COLOURS).max() <= 6


def test_a_mosaic_that_the_transport_turned_grey_is_grey():
    message = compressed(QUARTERS[..., 0], 'PNG', 'bayer_rggb8; jpeg compressed mono8')
    assert np.array_equal(decode(message), QUARTERS[..., [0, 0, 0]])
    assert kind_of(message) is Kind.MONO
    assert 'discarded colour' in caveat(message)


def test_a_jpeg_that_lost_its_middle_is_refused_though_it_ends_properly():
    message = compressed(CAT, 'JPEG', 'jpeg')
    message.data = message.data[:9000] + message.data[12_000:]
    with pytest.raises(BadFrameError, match='cut short'):
        decode(message)
