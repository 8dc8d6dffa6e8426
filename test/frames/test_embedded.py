import array
import io
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from axvlm_ros.errors import BadFrameError
from axvlm_ros.frames import Kind, caveat, decode, kind_of
from axvlm_ros.frames.messages import size_of
from test.frames.cameras import QUARTERS, compressed, image, zstd
from test.pictures import CAT

PHOTO = np.ascontiguousarray(CAT[100:196, 150:278])
SIZE = 2 * 128 * 96


def file_of(codec, **options):
    Image.fromarray(PHOTO).save(file := io.BytesIO(), codec, **options)
    return file.getvalue()


JPEG = file_of('JPEG')
FROM_JPEG = np.array(Image.open(io.BytesIO(JPEG)))


def holding(data, encoding='yuv422'):
    return image(PHOTO[..., 0], encoding, (128, 96), step=256, data=data)


@pytest.mark.parametrize('label', ['yuv422', 'rgb8', 'bgr8', 'nv21', 'mono16', '16UC1', 'jpeg', ''])
@pytest.mark.parametrize('padding', [b'', bytes(SIZE), b'\xff' * SIZE, JPEG[700:] * 20], ids=len)
def test_a_jpeg_in_an_image_of_any_label_is_the_picture(label, padding):
    message = holding((JPEG + padding)[:SIZE], label)
    assert np.array_equal(decode(message), FROM_JPEG)
    assert kind_of(message) is Kind.COLOUR


@pytest.mark.parametrize('codec', ['PNG', 'TIFF', 'BMP', 'WEBP', 'GIF', 'JPEG'])
@pytest.mark.parametrize('container', [lambda data: array.array('B', data), np.array])
def test_other_files_are_too_live_and_in_bags(codec, container):
    data = file_of(codec, progressive=True)
    message = holding(container(bytearray(data + bytes(999))), 'rgb8')
    assert np.abs(decode(message) - PHOTO.astype(int)).mean() < 5
    assert 'says rgb8, but its frames are compressed' in caveat(message)


def test_the_size_is_the_pictures_own():
    message = holding(compressed(QUARTERS, 'JPEG', '').data)
    assert size_of(message) == (32, 24)


def test_a_usb_cameras_jpeg_may_lack_its_tag_tables_and_end():
    tables, scan = JPEG.index(b'\xff\xc4'), JPEG.index(b'\xff\xda')
    bare = JPEG[:2] + JPEG[20:tables] + JPEG[scan:-2]
    assert np.array_equal(decode(holding(bare.ljust(SIZE, b'\0'))), FROM_JPEG)


def test_it_is_found_inside_the_zstd_transport_too():
    assert np.array_equal(decode(zstd(holding(JPEG.ljust(SIZE, b'\0')))), FROM_JPEG)


@pytest.mark.parametrize(
    'damaged',
    [
        JPEG[:20],
        JPEG[:2000],
        JPEG[:2000] + b'\xff\xd9',
        JPEG[:1500] + JPEG[2000:],
        bytes(20) + JPEG[20:],
        file_of('JPEG', progressive=True)[:2000],
        file_of('PNG')[:2000],
    ],
    ids=range(7),
)
def test_a_damaged_picture_in_a_full_buffer_is_an_error_not_noise(damaged):
    with pytest.raises(BadFrameError, match=f"'yuv422; (jpeg|png) in an Image', {SIZE} bytes"):
        decode(holding(damaged.ljust(SIZE, b'\0')))


@pytest.mark.filterwarnings('ignore:Corrupt EXIF')
@pytest.mark.parametrize(
    'start',
    [b'\xff\xd8\xff', JPEG[:6], b'\x89PNG', b'BM', b'II*\0', b'\0\0\0\1\x67', b'\0\0\1\x09'],
)
@pytest.mark.parametrize('picture', [PHOTO, PHOTO // 128, np.full_like(PHOTO, 216)], ids=range(3))
def test_pixels_that_only_begin_like_a_file_stay_pixels(start, picture):
    data = start + picture.tobytes()[len(start) :]
    message = image(picture.reshape(96, -1), 'rgb8', (128, 96), data=data)
    assert (decode(message).tobytes(), caveat(message)) == (data, '')


@pytest.mark.parametrize('codec', ['libx264', 'libx265'])
def test_video_in_an_image_is_an_error_not_noise(codec):
    av = pytest.importorskip('av')
    encoder = av.CodecContext.create(codec, 'w')
    encoder.width, encoder.height, encoder.pix_fmt = 128, 96, 'yuv420p'
    encoder.time_base, encoder.options = Fraction(1, 30), {'x265-params': 'log-level=none'}
    frames = [av.VideoFrame.from_ndarray(np.roll(PHOTO, n, 1), 'rgb24') for n in range(4)]
    packets = [bytes(packet) for frame in (*frames, None) for packet in encoder.encode(frame)]
    assert len(packets) == 4
    for packet in packets:
        for padding in (b'', bytes(SIZE), np.random.default_rng(0).bytes(SIZE)):
            with pytest.raises(BadFrameError, match=r'video, not pixels.*CompressedImage'):
                decode(holding((packet + padding)[:SIZE]))
